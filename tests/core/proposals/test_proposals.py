"""The rules of proposals. The test plays the tool, and the writing of files."""

import pytest
from support.rig import Rig

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.content import outgoing_of
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.proposals.revisions import ProposeRevision, RevisionOwed
from wakeful.core.proposals.rows import Edit
from wakeful.models.scripted import call

CHAT = {"type": "telegram", "token_env": "CHAT_TOKEN", "owners": ["1"]}


def propose(rig, diff="-old\n+new"):
    rig.answer(call("propose_change", part="persona", text="new"))
    edit = Edit("persona", "", "new")
    rig.result(ProposeRevision(rig.order().turn.id, edit, "Asked.", diff), "ada")
    return rig.ask().results[-1]


def owed(rig):
    return [it for it in rig.effects if isinstance(it, RevisionOwed)]


def test_a_chat_shows_the_diffs_lines_or_sends_a_long_one_as_a_file(tmp_path):
    rig = Rig(tmp_path, ada={"channels": {"chat": CHAT}})
    rig.send()
    propose(rig, "-old\n+new\u202e")
    propose(rig, "+long\n" * 2000)
    rows = sorted(rig.disk.rows[DELIVERIES].items())
    short, file, question = (outgoing_of(rig.disk, row) for _, row in rows)
    assert short.text.endswith("proposes:\nchange: persona\nwhy: Asked.\n-old\n+new\\u202e")
    assert list(short.labels) == ["allow", "deny"]
    assert file.file.name.endswith(".txt") and file.file.name in question.text


@pytest.mark.parametrize("end", ["deny", "expire", "forget"])
def test_a_proposal_that_is_not_allowed_writes_nothing_and_wakes_no_one(rig, end):
    rig.send()
    id = propose(rig)["approval_id"]
    rig.answer("Asked.")
    if end == "deny":
        rig.do(DecideApproval(id, "deny", "Too rude.", by=THE_OWNER))
        assert rig.sources()[-1].text.endswith("denied by owner: Too rude.")
    elif end == "expire":
        rig.wait(7 * 86400)
    else:
        rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    assert not (rig.approvals(state="pending") or owed(rig) or rig.orders)


def test_only_so_many_proposals_wait_at_once(rig):
    rig.configure(ada={"limits": {"repeated_calls": 20}})
    rig.send()
    results = [propose(rig, f"+{n}") for n in range(11)]
    assert len(rig.approvals()) == 10 and "already wait" in results[-1]["error"]
