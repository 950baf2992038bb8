"""A real PostgreSQL on loopback, and Hosts that share a journal in it."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from support.daemon import Daemon, free_port, until
from support.rig import write_home
from support.system_programs import lacking

from wakeful.core.settings.journal import JournalSettings
from wakeful.host import Host, load
from wakeful.store.journal import journal_folder
from wakeful.store.postgres.database import Database
from wakeful.store.postgres.lease import Lease, steady
from wakeful.store.postgres.local_copy import LocalCopy
from wakeful.store.postgres.log import Candidate, Log


def _programs():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debians[-1] if debians else shutil.which("initdb")
    return Path(found or lacking("PostgreSQL")).resolve().parent


class Postgres:
    def __init__(self, folder, syncs):
        self.folder, self.port, self.process, self._syncs = folder, free_port(), None, syncs
        self._as = {"cwd": folder}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["--no-sync", "--auth=trust", "--username=postgres", "--locale=C", "-E", "UTF8"]
        command = [_programs() / "initdb", *options, folder / "data"]
        subprocess.run(command, check=True, capture_output=True, **self._as)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def start(self):
        command = [_programs() / "postgres", "-D", self.folder / "data", "-p", str(self.port)]
        command += ["-h", "127.0.0.1", "-k", "", "-c", f"fsync={self._syncs}"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        until(self._is_up, "PostgreSQL to start")

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            return run_sql(self.url(), "SELECT 1")

    def stop(self, as_a_crash=False):
        self.process.send_signal(signal.SIGQUIT if as_a_crash else signal.SIGINT)
        self.process.wait(60)

    def new_url(self):
        """An empty schema, which costs far less than an empty database."""
        name = f"s{secrets.token_hex(6)}"
        run_sql(self.url(), f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"


def run_sql(url, statement, values=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def running_postgres(syncs=False):
    # pytest's own folders are closed to the user that the server runs as.
    with tempfile.TemporaryDirectory(prefix="wakeful-postgres-") as folder:
        server = Postgres(Path(folder), syncs)
        try:
            server.start()
            yield server
        finally:
            if server.process:
                server.stop(as_a_crash=True)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


class Copies:
    """Hosts' copies of a log, in this process and with no Host around them."""

    def __init__(self, parts, folder, url, monkeypatch):
        self._parts, self._folder, self.url = parts, folder, url
        monkeypatch.setenv("JOURNAL_URL", url)
        monkeypatch.delenv("WAKEFUL_TOKEN", raising=False)

    def standby(self, name="default"):
        """A new copy that has caught up."""
        host = secrets.token_hex(4)
        log = Log(self._parts.enter_context(Database(JournalSettings("JOURNAL_URL", name))), host)
        store = self._parts.enter_context(LocalCopy(journal_folder(self._folder / host)))
        store.log, last_seq = log, log.standing().last_seq
        while store.last_seq() < last_seq:
            store.follow(log, last_seq)
        return store

    def leader(self, name="default"):
        log = (store := self.standby(name)).log
        taken = log.take_over(log.standing().epoch, Candidate("", "", "", ["ada"]))
        store.lease = Lease(Database(log.database.settings), log.home, *taken, steady())
        self._parts.callback(store.lease.close)
        store.lease.hold()
        return store

    def depose(self):
        """The leader is not told."""
        run_sql(self.url, "UPDATE wakeful_homes SET epoch = epoch + 1, leader = ''")


@pytest.fixture
def copies(tmp_path, postgres, monkeypatch):
    with ExitStack() as parts:
        yield Copies(parts, tmp_path, postgres.new_url(), monkeypatch)


def hosting(home, model):
    """Runs a Host in this process, on the database in JOURNAL_URL."""
    write_home(home, {"journal": {"postgres_env": "JOURNAL_URL"}})
    return Host(load(home), connect=lambda _: model).running()


class Peer(Daemon):
    """A Host with a folder of its own, whose journal is in the database at `journal_url`."""

    def __init__(self, folder, model, journal_url, name="default"):
        folder.mkdir(exist_ok=True)
        self.journal = {"postgres_env": "JOURNAL_URL", "name": name}
        super().__init__(folder, model)
        self.env["JOURNAL_URL"] = journal_url

    def configure(self, settings=None, **bots):
        super().configure({"journal": self.journal} | (settings or {}), **bots)

    def role(self):
        return self.get("/v1/status")["role"]

    def leads(self):
        return until(lambda: self.role() == "leader", "the Host to lead")


@pytest.fixture
def new_peer(tmp_path, model, postgres):
    """Makes Hosts of one home, not yet started."""
    url, made = postgres.new_url(), []

    def make(name="default"):
        made.append(Peer(tmp_path / f"host{len(made)}", model, url, name))
        return made[-1]

    yield make
    for peer in made:
        peer.kill()
    for peer in made:
        log = peer.log.read_text() if peer.log.exists() else ""
        assert "Traceback" not in log, log


@pytest.fixture
def pair(new_peer):
    """A leader and its standby."""
    return new_peer().start(), new_peer().start()
