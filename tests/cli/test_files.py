import re

import pytest
from support.documents import pdf
from support.rig import report, together
from support.shared_host import new_bot

from wakeful.cli.files import save
from wakeful.core.errors import Mistake
from wakeful.models.scripted import call, say


def sends_it_back(ask):
    """The Orchestrator does not name the file. Its worker reads it and sends a copy."""
    if not ask.from_assignment:
        delegate = call("create_assignment", title="copy", instructions="Send it back.")
        return say("ok") if ask.step else delegate
    if ask.step == 0:
        id = re.search(r"file_\d+", ask.news)[0]
        return together(
            call("save_file", file_id=id, path="copy.pdf"),
            call("read_file", path="copy.pdf"),
            call("send_file", path="copy.pdf"),
        )
    return report("completed", ask.results[1]["text"]) if ask.step == 1 else say("bye")


def test_a_large_file_reaches_a_worker_and_comes_back_with_no_approval(host, tmp_path):
    bot, data = new_bot(host, sends_it_back), pdf(["Total 42"], trailer=b" " * (2 << 20))
    (tmp_path / "bill.pdf").write_bytes(data)
    done = host.cli("send", bot, "Copy it", "--file", str(tmp_path / "bill.pdf"), "--follow")
    assert done.returncode == 0 and "Total 42" in done.stderr, done.stderr
    id = re.search(r"sent 'copy.pdf'; `wakeful show (file_\d+)", done.stderr)[1]
    assert host.cli("show", id, "--save", str(tmp_path)).returncode == 0
    assert (tmp_path / "copy.pdf").read_bytes() == data
    assert host.items("/v1/approvals", bot=bot) == []


def test_a_chat_attaches_and_saves(host, tmp_path):
    def answer(ask):
        if ask.step:
            return say(ask.results[0]["text"])
        id = re.search(r"file_\d+", ask.news)[0]
        return together(
            call("read_attachment", file_id=id),
            call("save_file", file_id=id, path="back.csv"),
            call("send_file", path="back.csv"),
        )

    (tmp_path / "my spend.csv").write_bytes(data := "Café;3".encode("utf-16"))
    typed = f"/attach '{tmp_path}/my spend.csv'\nRead it\n/save {tmp_path}\n"
    done = host.cli("chat", new_bot(host, answer), stdin=typed)
    assert done.returncode == 0 and "Café;3" in done.stdout, done.stderr
    assert (tmp_path / "back.csv").read_bytes() == data


@pytest.mark.parametrize("name", ["../x", "/etc/x", "..", "", ".bashrc", "-rf", "a\\..\\b", "a\0"])
def test_a_saved_file_stays_in_its_folder_and_replaces_nothing(tmp_path, name):
    file = {"name": name, "data": "aGk="}
    save(file, tmp_path)
    (path,) = tmp_path.iterdir()
    assert path.read_bytes() == b"hi" and path.name[0] not in ".-"
    with pytest.raises(Mistake, match="exists"):
        save(file, tmp_path)
