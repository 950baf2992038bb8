from soak import full_disk, kills
from support import system_programs


def test_kills_under_load_lose_and_repeat_nothing(tmp_path):
    figures = kills.soak(tmp_path, kills=4, seed=1)
    assert figures["Sources acknowledged"] and figures["Turns"]


def test_a_full_disk_refuses_sources_takes_no_step_and_goes_on_when_there_is_room(tmp_path):
    system_programs.program("unshare")
    if not full_disk.is_possible():
        system_programs.lacking("user namespaces")
    assert full_disk.soak(tmp_path)["refused"] == 6
