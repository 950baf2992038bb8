"""A real Gitea on loopback, with alice's repository acme/shop and an account for the bot."""

import getpass
import json
import os
import subprocess
import urllib.request
from base64 import b64encode
from contextlib import contextmanager
from urllib.error import HTTPError

from support.daemon import free_port, until
from support.repositories import git
from support.system_programs import program

PASSWORD = "a-test-password"
CONFIG = """
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.site = f"http://127.0.0.1:{port}"
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(
            CONFIG.format(user=getpass.getuser(), port=port)
        )
        self._command = [program("gitea"), "--work-path", str(folder)]
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": getpass.getuser()}
        self.settings = {"type": "gitea", "url": f"{self.site}/acme/shop"}
        self.settings |= {"token_env": "FORGE_TOKEN", "authors": ["alice"]}

    def _admin(self, *words):
        done = subprocess.run([*self._command, *words], env=self._env, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    @contextmanager
    def serving(self, repository):
        """The repository's `main` is pushed there, and protected."""
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(
                [*self._command, "web"], env=self._env, stdout=log, stderr=log
            )
        try:
            until(self._is_up, "Gitea to start")
            alice = "--username", "alice", "--email", "alice@example.com", "--password", PASSWORD
            self._admin(
                "admin", "user", "create", "--admin", "--must-change-password=false", *alice
            )
            self._furnish(repository)
            yield self
        finally:
            process.kill()
            process.wait()

    def _is_up(self):
        try:
            return self.call("GET", "/version", None)
        except OSError:
            return False

    def _furnish(self, repository):
        for name in ("bot", "mallory"):
            user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.call("POST", "/admin/users", **user, must_change_password=False)
        self.call("POST", "/orgs", username="acme")
        self.call("POST", "/orgs/acme/repos", name="shop", default_branch="main")
        self.repo("PUT", "/collaborators/bot", permission="write")
        scopes = ["write:repository", "read:issue"]
        self.token = self.call("POST", "/users/bot/tokens", "bot", name="it", scopes=scopes)["sha1"]
        header = f"http.extraHeader=Authorization: {self._proof('alice')}"
        git(repository, "-c", header, "push", "-q", f"{self.site}/acme/shop.git", "main")
        self.repo("POST", "/branch_protections", rule_name="main")

    def _proof(self, who):
        return "Basic " + b64encode(f"{who}:{PASSWORD}".encode()).decode()

    def call(self, method, path, who="alice", /, **body):
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": self._proof(who)} if who else {}
        data = json.dumps(body).encode() if method != "GET" else None
        request = urllib.request.Request(f"{self.site}/api/v1{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.loads(answer.read() or "null")

    def repo(self, method, path, who="alice", /, **body):
        return self.call(method, f"/repos/acme/shop{path}", who, **body)

    def merges(self, number):
        """False while Gitea is still working out whether it can."""
        try:
            self.repo("POST", f"/pulls/{number}/merge", Do="squash", delete_branch_after_merge=True)
        except HTTPError as error:
            assert error.code in (405, 409), error.read()
            return False
        return True
