"""GitHub on loopback: the paths, fields, errors, paging and limits of its REST API's description.

Its git is real: `git http-backend` serves a bare repository.
"""

import json
import os
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.repositories import git

TOKEN = "ghp_loopback-token-0123456789"
BOT = "shop-bot"
_API, _GIT = "/api/v3/repos/acme/shop", "/acme/shop.git"
_IN_GIT = "Basic " + b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        with self.server.lock:
            status, headers, data = self._answer(url, body)
            self.server.log.append((self.command, self.path, status))
        with suppress(ConnectionError):
            self.send_response(status)
            for header in (headers | {"Content-Length": len(data)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_GET

    def _answer(self, url, body):
        server, is_git = self.server, url.path.startswith(_GIT)
        if server.trouble:
            status, headers, message = server.trouble
            return status, headers, json.dumps({"message": message}).encode()
        if self.headers["Authorization"] != (_IN_GIT if is_git else f"Bearer {TOKEN}"):
            return 401, {}, b'{"message": "Bad credentials"}'
        if is_git:
            return self._git(url, body)
        path, query = url.path.removeprefix(_API), dict(parse_qsl(url.query))
        status, found = server.answer(self.command, path, query, json.loads(body or "{}"))
        headers = {"Content-Type": "application/json; charset=utf-8"}
        within = {"status": "statuses", "check-runs": "check_runs", "runs": "workflow_runs"}
        if isinstance(found, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if len(found) > page * size:
                later = urlencode(query | {"page": page + 1})
                headers["Link"] = f'<{server.site}{url.path}?{later}>; rel="next"'
            total, found = len(found), found[(page - 1) * size : page * size]
            if name := within.get(path.rpartition("/")[2]):
                found = {"total_count": total, name: found}
        data = json.dumps(found).encode()
        headers["ETag"] = f'W/"{sha1(data).hexdigest()}"'
        if status == 200 and self.headers["If-None-Match"] == headers["ETag"]:
            return 304, {}, b""
        return status, headers, data

    def _git(self, url, body):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.bare),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.removeprefix(_GIT),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "REMOTE_USER": BOT,
        }
        ran = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        head, _, data = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, data


class GitHub(ThreadingHTTPServer):
    """It serves acme/shop, which starts as a copy of `repository`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.site, self.lock = f"http://127.0.0.1:{self.server_port}", threading.RLock()
        self.settings = {"type": "github", "url": f"{self.site}/acme/shop"}
        self.settings |= {"token_env": "FORGE_TOKEN", "authors": ["Alice"]}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def start_from(self, repository, bare):
        with self.lock:
            git(repository, "clone", "-q", "--bare", ".", str(bare))
            self.bare, self.log, self._ids = bare, [], count(100)
            # A status, headers and a message, with which it answers everything.
            self.trouble = None
            # Every list of the API, by its path.
            self.pulls, self.lists, self.may_read_checks = {}, {}, True

    def add(self, path, author="alice", /, **fields):
        item = {"id": next(self._ids), "user": author and {"login": author}} | fields
        self.lists.setdefault(path, []).append(item)
        return item

    def branches(self):
        return git(self.bare, "for-each-ref", "--format=%(refname:short)").split()

    def merge(self, number):
        pull = self.pulls[number]
        tree = git(self.bare, "rev-parse", pull["head"]["ref"] + "^{tree}")
        squashed = git(self.bare, "commit-tree", "-p", "main", "-m", pull["title"], tree)
        git(self.bare, "update-ref", "refs/heads/main", squashed)
        pull |= {"state": "closed", "merged_at": "2027-01-15T12:00:00Z"}
        pull |= {"merge_commit_sha": squashed}

    def _shown(self, pull):
        if pull["state"] == "open":
            pull["head"]["sha"] = git(self.bare, "rev-parse", pull["head"]["ref"])
        return pull

    def answer(self, method, path, query, body):
        match method, *path.split("/")[1:]:
            case ("GET",):
                return 200, {"full_name": "acme/shop"}
            case "GET", "pulls":
                wanted = ("open", "closed") if query.get("state") == "all" else ("open",)
                mine = [it for it in self.pulls.values() if it["head"]["label"] == query["head"]]
                return 200, [self._shown(it) for it in mine if it["state"] in wanted]
            case "POST", "pulls":
                return self._open(body)
            case "PUT", "pulls", number, "merge":
                if self.pulls[int(number)]["state"] != "open":
                    return 405, {"message": "Pull Request is not mergeable"}
                self.merge(int(number))
                return 200, {"merged": True}
            case "GET" | "PATCH", "pulls", number if int(number) in self.pulls:
                self.pulls[int(number)] |= body
                return 200, self._shown(self.pulls[int(number)])
            case "GET", "commits", _, "check-runs" if not self.may_read_checks:
                return 403, {"message": "Resource not accessible by personal access token"}
            case "GET", "issues":
                issues = reversed(self.lists.get(path, []))
                return 200, [it for it in issues if {"name": query["labels"]} in it["labels"]]
            case "GET", "issues" | "pulls" | "commits" | "actions", *_ if not path[-1].isdigit():
                return 200, self.lists.get(path, [])
        return 404, {"message": "Not Found"}

    def _open(self, body):
        branch, number = body["head"], len(self.pulls) + 1
        is_open = any(
            it["head"]["ref"] == branch for it in self.pulls.values() if it["state"] == "open"
        )
        if is_open or branch not in self.branches():
            return 422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest"}]}
        self.pulls[number] = {
            "id": next(self._ids),
            "number": number,
            "state": "open",
            "title": body["title"],
            "body": body["body"],
            "user": {"login": BOT},
            "head": {"label": f"acme:{branch}", "ref": branch},
            "base": {"ref": body["base"]},
            "merged_at": None,
            # While it is open, this is a trial merge.
            "merge_commit_sha": "7" * 40,
        }
        return 201, self._shown(self.pulls[number])
