"""Rules 36 and 37 in the core. tests/gateway/test_rights.py tries every way in."""

import pytest
from support.rig import Rig, report

from wakeful.core.approvals.rows import APPROVALS
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.conversations.rows import messages_index
from wakeful.core.conversations.views import show_message
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.outbox.content import BRIEF
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.people.changes import OPEN
from wakeful.core.people.identities import with_people
from wakeful.core.people.reads import shown
from wakeful.core.people.rights import rights_of
from wakeful.core.people.rows import TOKENS, person_named
from wakeful.core.people.rules import AddPerson, ChangePerson, IssueToken, RemovePerson
from wakeful.core.schedules.rows import SCHEDULES
from wakeful.core.sources.rules import Admit
from wakeful.core.sources.tables import SOURCES
from wakeful.core.subjects import REGISTRY
from wakeful.core.tickets.cases import CloseTicket, CommentOnTicket, CreateTicket, SetCondition
from wakeful.core.tickets.delegations import Delegate
from wakeful.core.turns.tables import TURNS
from wakeful.core.watches.rows import WATCHES
from wakeful.models.scripted import call


def add(rig, name, role="member", **terms):
    rig.do(AddPerson(name, role, **terms, by=THE_OWNER))
    return rights_of(rig.disk, person_named(rig.disk, name).id, rig.now).caller


def refused(rig, operation):
    before = rig.disk.last_seq()
    with pytest.raises(Refusal) as caught:
        rig.do(operation, "key")
    assert rig.disk.last_seq() == before
    return caught.value


def test_an_operation_is_an_owners_until_it_is_opened(rig):
    sam = add(rig, "sam", "approver")
    for kind in REGISTRY.operations - set(OPEN):
        blank = dict.fromkeys(kind.__struct_fields__) | {"by": sam}
        assert "the right `owner` is missing for sam" in str(refused(rig, kind(**blank)))


@pytest.mark.parametrize("name", ["owner", "Host", "ada", "SAM", "a b", "a:b", "a/b", "", "x" * 41])
def test_a_name_cannot_pass_for_another(rig, name):
    add(rig, "sam")
    assert refused(rig, AddPerson(name, "member", by=THE_OWNER)).code in ("conflict", "invalid")


def test_every_bot_and_some_bots_cannot_both_be_meant(rig):
    assert refused(rig, AddPerson("sam", "member", ("*", "ada"), by=THE_OWNER)).code == "invalid"


def test_a_member_reads_the_hosts_news_and_not_its_account_of_a_fault(rig):
    sam = add(rig, "sam")
    rig.do(Admit.message("ada", "do it", by=sam))
    id = rig.use("create_assignment", title="job", instructions="Do it.")["assignment_id"]
    rig.trouble("lasting", message="http://10.0.0.7 said no")
    rig.answer(report("progress"), id)
    for _ in range(2):
        rig.answer("It is half done.", id)
    rights, index = rights_of(rig.disk, sam.holder, rig.now), messages_index("ada", "person:sam")
    _, fault, news = (
        shown(rights, show_message(rig.disk.record(it))) for it in rig.disk.walk(index)
    )
    assert fault.text == BRIEF and news.text.endswith("It is half done.")


def test_each_person_has_a_conversation_that_no_other_prompt_holds(rig):
    for name in "sam", "José":
        source = rig.do(Admit.message("ada", f"secret of {name}", by=add(rig, name)))
        assert (source.sender, source.conversation) == (name, f"person:{name}")
        assert repr(rig.ask().request).count("secret of") == 1
        rig.answer()


@pytest.mark.parametrize(
    ("role", "trusted", "runs"),
    [("member", False, False), ("member", True, True), ("owner", False, True)],
)
def test_a_members_text_is_an_outsiders_unless_they_are_trusted(tmp_path, role, trusted, runs):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    rig.do(Admit.message("ada", "do it", by=add(rig, "sam", role, trusted=trusted)))
    id = rig.use("create_assignment", title="job", instructions="Do it.")["assignment_id"]
    rig.answer(call("shell", command="ls"), id)
    assert bool(rig.approvals()) != runs
    assert rig.said("system", "person:sam") == []


def test_rights_are_those_of_the_moment_at_which_a_change_is_decided(rig):
    message = Admit.message("ada", "hello", by=add(rig, "sam", trusted=True))
    rig.do(ChangePerson("sam", trusted=False, by=THE_OWNER))
    assert "`trusted`" in str(refused(rig, message))
    rig.do(RemovePerson("sam", by=THE_OWNER))
    add(rig, "sam", trusted=True, returning=True)
    assert refused(rig, message).code == "unauthorized"


def test_a_removed_persons_name_goes_only_to_them_when_they_return(rig):
    add(rig, "sam")
    rig.do(RemovePerson("sam", by=THE_OWNER))
    for name in "sam", "Sam":
        assert "another name" in str(refused(rig, AddPerson(name, "member", by=THE_OWNER)))
    assert add(rig, "Sam", returning=True).own_conversation == "person:sam"


def test_removing_a_person_ends_their_work_and_no_one_elses(rig):
    for name in "sam", "lee":
        rig.do(Admit.message("ada", "do it", by=add(rig, name, trusted=True)))
        rig.use("set_schedule", text="Look.", every_seconds=3600)
        rig.use("set_watch", text="Tell me.", folder=name)
        rig.use("set_watch", text="Warn me.", command=f"du {name}")
        rig.use("create_assignment", title="job", instructions="Do it.")
        rig.answer()

    def busy():
        live = rig.engine.world.live
        rows = [it for table in (TURNS, APPROVALS, SOURCES) for it in live(table)]
        plans = [it.plan for table in (SCHEDULES, WATCHES) for it in live(table)]
        return sorted(it.conversation for it in rows + plans)

    assert busy() == ["person:lee"] * 4 + ["person:sam"] * 4
    rig.do(RemovePerson("sam", by=THE_OWNER))
    assert busy() == ["person:lee"] * 4
    turns = rig.turns(conversation="person:sam")
    rig.wait(7200)
    assert rig.turns(conversation="person:sam") == turns


def test_an_approver_decides_by_name_and_only_an_owner_allows_always(rig):
    kim, id = add(rig, "kim", "approver"), rig.delegate()
    rig.answer(call("shell", command="ls"), id)
    asked = rig.approvals()[0].id
    assert "always" in str(refused(rig, DecideApproval(asked, "allow", scope="always", by=kim)))
    lee = add(rig, "lee", "approver", bots=())
    assert "approval's bot" in str(refused(rig, DecideApproval(asked, "allow", by=lee)))
    assert rig.do(DecideApproval(asked, "allow", by=kim)).decided_by == "kim"


def test_a_ticket_is_no_way_round_an_approval_or_to_a_bot_that_was_not_given(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    sam = add(rig, "sam", bots=("ada",))
    id = rig.do(CreateTicket("Fix it", by=sam)).id
    version = rig.do(SetCondition(id, "required", 1, by=sam)).version
    for way in (
        SetCondition(id, "met", version, by=sam),
        SetCondition(id, "none", version, by=sam),
        CloseTicket(id, "completed", "Done.", version, by=sam),
    ):
        assert "`approvals`" in str(refused(rig, way))
    assert "the bot `bob`" in str(refused(rig, Delegate(id, "bob", by=sam)))
    rig.do(Delegate(id, "bob", by=THE_OWNER))
    assert not rig.sources(bot="bob")[0].trusted
    assert "the bot `bob`" in str(refused(rig, CommentOnTicket(id, "psst", by=sam)))


@pytest.mark.parametrize("jump_seconds", [0, -86400])
def test_a_token_expires_even_if_the_clock_goes_back(rig, jump_seconds):
    issued = rig.do(IssueToken("ci", "x", scopes=("events",), expires_in_seconds=60, by=THE_OWNER))
    by = Caller("token:ci", trusted=False, holder=rig.disk.find(TOKENS, issued.id).id)
    rig.set_clock(jump_seconds)
    assert not rig.do(Admit.event("ada", "ci", "green", by=by)).trusted
    rig.wait(61)
    assert "expired" in str(refused(rig, Admit.event("ada", "ci", "green", by=by)))


def test_a_tied_senders_role_replaces_the_channels_lists(tmp_path):
    channel = {"token_env": "TOKEN", "owners": ["1", "2"], "senders": ["3"]}
    rig = Rig(tmp_path, ada={"channels": {"telegram": channel}})
    add(rig, "sam", identities=("telegram:2",))
    add(rig, "vic", "viewer", identities=("telegram:3",))
    add(rig, "kim", "approver", identities=("telegram:4",), trusted=True)
    lists = with_people(rig.disk, "ada", rig.setup.home.profile("ada")).channels["telegram"]
    assert (lists.owners, lists.approvers, lists.senders) == (("1",), ("4",), ("2",))
    rig.answer(call("shell", command="ls"), rig.delegate())
    rig.event()
    rig.wait(600)
    rig.answer("For owners.")
    sent = [it.conversation for it in rig.disk.rows[DELIVERIES].values()]
    assert sent == ["telegram:1", "telegram:4", "telegram:1"]
    taken = AddPerson("lee", "owner", identities=("telegram:2",), by=THE_OWNER)
    assert "already tied to sam" in str(refused(rig, taken))
