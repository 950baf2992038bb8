import re

from support.crash_sweep import Job, sweep
from support.rig import report, together
from support.servers.site import site as site

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.files import File
from wakeful.core.sources.rules import Admit
from wakeful.models.scripted import call, say


def test_a_file_comes_back_once_and_a_given_url_never_asks_wherever_the_host_dies(tmp_path, site):
    # As CSV, the page needs no process to convert it, which keeps each life short.
    url = site.page("/rates", b"rate,2", "text/csv").replace("site.test", "127.0.0.1")

    def script(ask):
        if not ask.from_assignment:
            delegate = call("create_assignment", title="copy", instructions="Send it back.")
            return say("ok") if ask.step else delegate
        if ask.step == 0:
            id = re.search(r"file_\d+", ask.news)[0]
            return together(
                call("read_attachment", file_id=id),
                call("web_fetch", url=url),
                call("save_file", file_id=id, path="copy.csv"),
                call("send_file", path="copy.csv"),
            )
        if ask.step == 1:
            return report("completed", " ".join(it["text"] for it in ask.results[:2]))
        return say("bye")

    async def play(host):
        files = (File("spend.csv", "text/csv", b"tea,3"),)
        await host.do(Admit.message("ada", f"Use {url}.", files, by=THE_OWNER), "ask")
        await host.settle()
        sent = [it for it in host.messages("ada") if it.author == "bot" and it.file_ids]
        reports = [it.text for it in host.inbox("ada") if it.kind == "report"]
        return len(sent), reports, len(host.records("approval_asked"))

    bots = {"ada": {"web": {"given_urls": "allow", "hosts": ["127.0.0.1"]}}}
    assert sweep(tmp_path, Job(play, script, bots=bots, calls_at_once=2)) == (
        1,
        ["tea,3 rate,2"],
        0,
    )
