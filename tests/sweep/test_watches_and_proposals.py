"""A death before or after any commit of a watch's change, or of a bot's change to its profile."""

from support.crash_sweep import Job, sweep

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.models.scripted import call, say
from wakeful.tools.watches import folders


async def allow_what_is_asked(host):
    await host.send("ada", "please", key="first")
    await host.settle()
    (asked,) = host.approvals() + host.approvals("allowed")
    await host.do(DecideApproval(asked.id, "allow", by=THE_OWNER), "allow")
    await host.settle()


def test_a_watch_is_set_once_and_its_change_is_told_once(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "QUIET_SECONDS", 0)

    def script(ask):
        if "please" in ask.news:
            return call("set_watch", text="Tell me.", folder="../../in")
        return say("Asked." if ask.results else "It came.")

    async def play(host):
        await allow_what_is_asked(host)
        (host.home / "in/scan").open("a").close()
        await host.advance_to(400)
        await host.settle()
        changes = [it.text.splitlines()[-1] for it in host.inbox("ada") if it.kind == "watch"]
        said = [it.text for it in host.records("message_sent") if it.fact.author == "bot"]
        return len(host.records("watch_set")), changes, said

    job = Job(play, script, prepare=lambda home: (home / "in").mkdir())
    assert sweep(tmp_path, job) == (1, ["added: scan (0 bytes)"], ["Asked.", "It came."])


def test_an_approved_change_takes_effect_once(tmp_path):
    def script(ask):
        if ask.results:
            return say("Asked.")
        return call("propose_change", part="policy", name="quiet", text="wake: passive")

    async def play(host):
        await allow_what_is_asked(host)
        told = [it.text for it in host.records("message_sent") if "in effect" in it.text]
        rules = [it.name for it in host.site.profile("ada").policy]
        return (host.home / "bots/ada.yaml").read_text(), rules, len(told)

    job = Job(play, script, prepare=lambda home: (home / "bots/ada.yaml").write_text("# Mine.\n"))
    written = "# Mine.\npolicy:\n  - name: quiet\n    wake: passive\n"
    assert sweep(tmp_path, job) == (written, ["quiet"], 1)
