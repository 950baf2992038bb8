"""Homes that a release left when it was killed while an approval waited."""

import gzip
import json

import pytest
from support.daemon import script, until
from support.fixture_journals import FIXTURES, unpack_home
from support.postgres import Peer, postgres, run_sql  # noqa: F401
from support.rig import report

from wakeful.core.approvals.rows import APPROVALS
from wakeful.models.scripted import call, say
from wakeful.store.journal import Store, journal_folder
from wakeful.store.maintenance import backup
from wakeful.store.maintenance.verify import verify

FORMATS = 1, 2
JOB = report("progress"), call("shell", command="false"), report("completed", "done"), say("bye")
ADA = {"sandbox": "none", "limits": {"approval_seconds": 3153600000}}


def finish_the_job(host, model):
    model.script = script(*JOB)
    approval = host.start().approval()
    assert (host.said()[-1], model.asks) == ("started", [])
    assert host.send("DELEGATE", key="the-job")["id"] in host.turns_ended(2)[1]["source_ids"]

    host.post(f"/v1/approvals/{approval['id']}", decision="allow")
    until(lambda: host.items("/v1/bots/ada/inbox", kind="notice", status="completed"), "the end")
    host.turns_ended(3)
    assert (host.home / "workspaces/ada/count").read_text() == "ran\n"
    assert host.said()[-2:] == ["started", "noted"]


def check_the_note_and_the_token(host):
    (note,) = host.get("/v1/bots/ada/notes")["items"]
    assert note["text"] == "The boiler is in the attic."
    sam = {"Authorization": f"Bearer {(FIXTURES / 'format-2-home/sams-token').read_text()}"}
    assert host.request("GET", "/v1/bots/ada/messages", headers=sam)[0] == 200
    assert host.request("POST", "/v1/pause", {}, sam)[0] == 403


@pytest.mark.parametrize("version", FORMATS)
def test_a_released_homes_waiting_approval_goes_on(tmp_path, daemon, model, version):
    file = unpack_home(version, "home", tmp_path) / "wakeful.yaml"
    settings = json.loads(file.read_text())
    settings["listen"] = f"127.0.0.1:{daemon.port}"
    settings["models"]["default"]["base_url"] = model.url
    file.write_text(json.dumps(settings))
    finish_the_job(daemon, model)
    if version >= 2:
        check_the_note_and_the_token(daemon)
    assert daemon.stop() == 0
    assert daemon.cli("journal", "verify").returncode == 0


@pytest.mark.parametrize("version", FORMATS)
def test_a_released_backup_is_restored(tmp_path, version):
    made = backup.restore(unpack_home(version, "backup", tmp_path), tmp_path / "new")
    assert verify(journal_folder(tmp_path / "new")) == made.facts
    with Store(journal_folder(tmp_path / "new")) as store:
        assert len(store.live_rows(APPROVALS)) == 1


def test_a_host_with_an_empty_disk_goes_on_from_a_released_database(tmp_path, model, postgres):  # noqa: F811
    run_sql(postgres.url(), "CREATE DATABASE released")
    dump = gzip.decompress((FIXTURES / "format-2-home/postgres.sql.gz").read_bytes())
    run_sql(postgres.url("released"), dump)
    host = Peer(tmp_path, model, postgres.url("released"))
    host.configure(ada=ADA)
    try:
        finish_the_job(host, model)
        check_the_note_and_the_token(host)
    finally:
        host.kill()
