"""examples/ci-watcher, as it is shipped, with a scripted model and a stand-in for `gh`."""

import os
import shutil
from pathlib import Path

from support.daemon import until
from support.webhooks import SECRET, github, workflow_run

from wakeful.config.home import load_home
from wakeful.models.scripted import call, say

EXAMPLE = Path(__file__).parents[2] / "examples" / "ci-watcher"
COMMAND = "gh run view 9021 --repo example/shop --log-failed"


def watcher(ask):
    if ask.from_assignment:
        if not ask.results:
            return call("github", command=COMMAND)
        if ask.step == 1:
            return call("report_to_orchestrator", status="completed", summary=str(ask.results))
        return say("done")
    if "conclusion: failure" in ask.news:
        return call("create_assignment", title="Red build", instructions="Read the log.")
    if "test_rounding" in ask.news:
        return say("test_rounding failed.")
    return say("Looking." if ask.results else f"{ask.news.count('conclusion: success')} green.")


def test_the_example_digests_green_builds_and_investigates_a_red_one(daemon, model, tmp_path):
    assert load_home(EXAMPLE).settings.hooks_listen
    (daemon.home / "bots" / "ada.yaml").unlink()
    profile = Path(shutil.copy(EXAMPLE / "bots" / "ci.yaml", daemon.home / "bots"))
    # The sandbox would hide the stand-in.
    profile.write_text(profile.read_text().replace("{network: true}", "none"))
    (tmp_path / "gh").write_text('#!/bin/sh\necho "FAILED test_rounding in run $3"\n')
    (tmp_path / "gh").chmod(0o755)
    daemon.env |= {"GITHUB_HOOK_SECRET": SECRET, "GH_TOKEN": "stand-in-token"}
    daemon.env["PATH"] = f"{tmp_path}{os.pathsep}{daemon.env['PATH']}"
    model.script = watcher
    daemon.start()

    def wake(payload, event="workflow_run"):
        return daemon.request("POST", "/hooks/ci/github", *github(payload, event))[1]["wake"]

    assert wake({"zen": "Keep it simple.", "hook_id": 1}, "ping") == "silent"
    assert wake(workflow_run("cancelled")) == "silent"
    for number in range(1, 21):
        assert model.asks == []
        assert wake(workflow_run(None, number, "requested")) == "silent"
        assert wake(workflow_run("success", number)) == "digest"
    daemon.turns_ended(1, "ci")
    assert daemon.said(bot="ci") == ["20 green."]

    assert wake(workflow_run("failure", 21)) == "now"
    approval = daemon.approval()
    assert approval["arguments"] == {"command": COMMAND}
    daemon.post(f"/v1/approvals/{approval['id']}", decision="allow")
    until(lambda: len(daemon.said(bot="ci")) == 3)
    assert daemon.said(bot="ci")[1:] == ["Looking.", "test_rounding failed."]
