from support.crash_sweep import Job, sweep

from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.people.rules import AddPerson, ChangePerson, IssueToken, RemovePerson
from wakeful.core.sources.rules import Admit
from wakeful.models.scripted import say


async def job(host):
    await host.do(AddPerson("sam", "viewer", by=THE_OWNER), "add")
    await host.do(ChangePerson("sam", "member", by=THE_OWNER), "change")
    await host.do(IssueToken("laptop", "digest", "sam", by=THE_OWNER), "issue")
    if not host.records("person_removed"):
        sam = Caller("sam", trusted=False, holder=host.records("token_issued")[0].seq)
        await host.do(Admit.message("ada", "hello", by=sam), "hello")
    await host.settle()
    await host.do(RemovePerson("sam", by=THE_OWNER), "remove")
    kinds = "person_added", "person_changed", "token_issued", "token_revoked", "person_removed"
    return {
        "facts": [len(host.records(kind)) for kind in kinds],
        "said": [(it.sender, it.text) for it in host.messages("ada", "person:sam")],
    }


def test_a_persons_coming_and_going_ends_the_same_wherever_the_host_dies(tmp_path):
    assert sweep(tmp_path, Job(job, lambda ask: say("noted"))) == {
        "facts": [1] * 5,
        "said": [("sam", "hello"), ("ada", "noted")],
    }
