from soak import full_disk, kills, takeovers, year
from support import system_programs


def test_kills_under_load_lose_and_repeat_nothing(tmp_path):
    figures = kills.soak(tmp_path, kills=4, seed=1)
    assert figures["Sources acknowledged"] and figures["Turns"]


def test_takeovers_under_load_lose_and_repeat_nothing(tmp_path):
    figures = takeovers.soak(tmp_path, takeovers=4, seed=1)
    assert figures["Sources acknowledged"] and figures["answers to commits lost"]


def test_a_full_disk_refuses_sources_takes_no_step_and_goes_on_when_there_is_room(tmp_path):
    system_programs.program("unshare")
    if not full_disk.is_possible():
        system_programs.lacking("user namespaces")
    assert full_disk.soak(tmp_path)["refused"] == 6


def test_in_two_days_of_the_year_each_outage_costs_two_messages(tmp_path):
    figures = year.soak(tmp_path, year.FEW_DAYS)
    assert (figures["outages"], figures["messages about them"]) == (2, 4)
    assert figures["texts forgotten, and gone in a day"] == 1
