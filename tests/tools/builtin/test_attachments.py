import asyncio

import msgspec
import pytest
from support.rig import Rig

from wakeful.core.channels.settings import MAX_FILE_BYTES
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.files import MAX_FILES, File
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.models.scripted import call
from wakeful.tools.base import TurnWorkplace
from wakeful.tools.builtin import attachments

NAMED = {"tools": {"send_file": "allow", "save_file": "allow"}}


@pytest.fixture
def rig(tmp_path):
    made = Rig(tmp_path / "home", ada=NAMED | {"workspace": str(tmp_path / "work")})
    (tmp_path / "work").mkdir()
    return made


def receive(rig, name="a.txt", conversation="dm", **origin):
    origin = Origin("ada", conversation, "message", "human", "owner", **origin)
    return rig.do(Admit(origin, "", (File(name, "text/plain", b"theirs"),), by=THE_OWNER)).file_ids[
        0
    ]


def use(rig, name, **arguments):
    home, turn = rig.setup.home, rig.order().turn
    where = {"bot": "ada", "conversation": "dm", "role": "orchestrator"}
    place = TurnWorkplace(
        home=home, workspace=rig.path.parent / "work", turn=turn, disk=rig.disk, **where
    )
    tool = rig.setup.kit("ada", "orchestrator").tools[name]
    return rig.do(asyncio.run(tool.run(place, msgspec.convert(arguments, tool.arguments))))


def test_they_ask_first_in_a_workspace_that_may_be_the_owners_own_folder(tmp_path):
    theirs = {"workspace": str(tmp_path / "work")}
    chat = theirs | {"channels": {"telegram": {"token_env": "T"}}}
    (tmp_path / "work").mkdir()
    home = Rig(tmp_path / "home", ada={}, bob=chat, cy=theirs).setup.home
    offered = [[it.default for it in attachments.tools(home, bot)] for bot in ("ada", "bob", "cy")]
    assert offered == [["allow"] * 3, ["allow"] * 3, ["allow", "ask", "ask"]]


@pytest.mark.parametrize("tool", ["read_attachment", "save_file"])
def test_an_outsiders_file_costs_a_later_turn_its_trust(rig, tool):
    id = receive(rig, trusted=False)
    rig.answer()
    rig.send()
    use(rig, tool, file_id=id)
    rig.answer(call("send_file", path="notes"))
    assert "outsider" in rig.ask().results[0]["error"]


@pytest.mark.parametrize("name", ["../../x", "/etc/x", "..", "", "a\0b", "$(x) y", "漢" * 300])
def test_a_senders_file_name_is_never_a_path(rig, tmp_path, name):
    saved = use(rig, "save_file", file_id=receive(rig, name))
    (path,) = (tmp_path / "work/received").iterdir()
    assert path.read_bytes() == b"theirs" and saved.path == f"received/{path.name}"


def test_each_of_the_most_files_that_come_together_can_be_saved(rig, tmp_path):
    files = tuple(File(str(n), "text/plain", b"%d" % n) for n in range(MAX_FILES))
    source = rig.do(
        Admit(Origin("ada", "dm", "message", "human", "owner"), "", files, by=THE_OWNER)
    )
    paths = [use(rig, "save_file", file_id=id).path for id in source.file_ids]
    assert [(tmp_path / "work" / it).read_bytes() for it in paths] == [it.data for it in files]


def test_saving_can_be_repeated_and_replaces_nothing(rig, tmp_path):
    id = receive(rig)
    assert use(rig, "save_file", file_id=id) == use(rig, "save_file", file_id=id)
    (tmp_path / "work/mine").write_text("mine")
    with pytest.raises(Refusal, match="exists"):
        use(rig, "save_file", file_id=id, path="mine")
    assert (tmp_path / "work/mine").read_text() == "mine"


def test_another_conversations_file_cannot_be_saved(rig):
    receive(rig)
    with pytest.raises(Refusal, match="this Conversation has no"):
        use(rig, "save_file", file_id=receive(rig, conversation="other"))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../home/wakeful.yaml", "outside"),
        ("link", "outside"),
        (".", "folder"),
        ("none", "does not exist"),
        ("empty", "empty"),
        ("big", "20 MiB"),
    ],
)
def test_what_cannot_be_sent_says_why(rig, tmp_path, path, cause):
    (tmp_path / "work/link").symlink_to(rig.path / "wakeful.yaml")
    (tmp_path / "work/empty").touch()
    with (tmp_path / "work/big").open("wb") as big:
        big.truncate(MAX_FILE_BYTES + 1)
    rig.send()
    with pytest.raises(Refusal, match=cause):
        use(rig, "send_file", path=path)


def test_an_outsider_cannot_have_a_workspace_file_sent(rig):
    rig.send(trusted=False)
    rig.answer(call("send_file", path="notes"))
    assert "outsider" in rig.ask().results[0]["error"]


def test_the_text_of_an_attachment_names_its_file(rig):
    read = use(rig, "read_attachment", file_id=receive(rig, "march.txt"))
    assert (read["name"], read["text"]) == ("march.txt", "theirs")
