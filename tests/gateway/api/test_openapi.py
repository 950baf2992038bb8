import subprocess
import sys

from support.daemon import TOKEN, script
from support.rig import report

from wakeful.models.scripted import call

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,negative_data_rejection,ignored_auth"
)
# Real names and ids, so that requests get past 404 and their answers are checked too.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/bots/"
parameters = { "path.bot" = "ada" }
"""


def test_schemathesis_finds_no_server_error_and_no_mismatch(daemon, model, tmp_path):
    model.script = script(report("progress"), call("shell", command="true"))
    daemon.start().send("DELEGATE")
    approval = daemon.approval()
    [turn] = daemon.turns_ended(1)
    known = {
        "approvals": approval["id"],
        "assignments": approval["assignment_id"],
        "sources": turn["source_ids"][0],
        "turns": turn["id"],
        "tickets": daemon.post("/v1/tickets", title="A ticket", body="Its body")["id"],
    }
    config = CONFIG + "".join(
        f'[[operations]]\ninclude-path-regex = "^/v1/{kind}/"\n'
        f'parameters = {{ "path.id" = "{id}" }}\n'
        for kind, id in known.items()
    )
    (tmp_path / "schemathesis.toml").write_text(config)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{daemon.url}/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--seed", "1"]
    command += [
        "--phases",
        "coverage,fuzzing",
        "--max-examples",
        "8",
        "--exclude-path",
        "/v1/events",
        # It takes no input, and each call would copy the journal.
        "--exclude-path",
        "/v1/journal/compact",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0 and "Operations:" in run.stdout, (
        run.stdout.partition("WARNINGS")[0] + run.stderr
    )
