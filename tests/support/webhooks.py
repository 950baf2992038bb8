"""Webhook deliveries as their senders make them, and payloads in the shape of GitHub's."""

import base64
import hmac
import json
import time
import uuid
from urllib.parse import urlencode

SECRET = "It's a Secret to Everybody"
STANDARD_KEY = b"0123456789abcdef01234567"
SECRETS = {"HOOK_SECRET": SECRET, "STANDARD": "whsec_" + base64.b64encode(STANDARD_KEY).decode()}
HOOKS = {
    "repo": {"verify": "github", "secret_env": "HOOK_SECRET"},
    "shop": {"verify": "standard", "secret_env": "STANDARD"},
    "cron": {"verify": "bearer", "secret_env": "HOOK_SECRET"},
}
API = "https://api.github.com"


def encoded(payload):
    return payload if isinstance(payload, bytes) else json.dumps(payload).encode()


def github(payload, event="push", id=None, form=False, secret=SECRET):
    """A body and its headers."""
    body = urlencode({"payload": encoded(payload)}).encode() if form else encoded(payload)
    return body, {
        "Authorization": "",
        "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": id or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


def standard(payload, id="msg_1", age_seconds=0, key=STANDARD_KEY):
    body, at = encoded(payload), int(time.time() - age_seconds)
    signature = base64.b64encode(hmac.digest(key, f"{id}.{at}.".encode() + body, "sha256"))
    return body, {
        "Authorization": "",
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": str(at),
        # While a key is being changed, a sender signs with both.
        "webhook-signature": f"v1,b2xkIGtleQ== v1,{signature.decode()}",
    }


def bearer(payload, id="", secret=SECRET):
    return encoded(payload), {"Authorization": f"Bearer {secret}", "Idempotency-Key": id}


def _links(base, names):
    return {f"{name}_url": f"{base}/{name}{{/id}}" for name in names.split()}


def account(login):
    links = "avatar followers following gists starred subscriptions organizations repos events"
    return {"login": login, "id": 7, "type": "User"} | _links(f"{API}/users/{login}", links)


def repository():
    links = """forks keys collaborators teams hooks issue_events events assignees branches tags
        blobs git_tags git_refs trees statuses languages stargazers contributors subscribers
        commits git_commits comments contents compare merges archive issues pulls releases"""
    own = {"id": 12, "name": "shop", "full_name": "example/shop", "owner": account("example")}
    return own | _links(f"{API}/repos/example/shop", links)


def workflow_run(conclusion, number=1, action="completed"):
    run = {
        "id": 9000 + number,
        "name": "tests",
        "node_id": "WFR_abc",
        "head_branch": "main",
        "head_sha": f"{number:040x}",
        "path": ".github/workflows/tests.yml",
        "display_title": "Round prices up",
        "run_number": number,
        "event": "push",
        "status": action,
        "conclusion": conclusion,
        "workflow_id": 3,
        "html_url": f"https://github.com/example/shop/actions/runs/{9000 + number}",
        "pull_requests": [],
        "created_at": "2027-01-15T11:58:00Z",
        "actor": account("dev"),
        "run_attempt": 1,
        "triggering_actor": account("dev"),
        **_links(f"{API}/repos/example/shop/actions/runs/1", "jobs logs artifacts cancel rerun"),
        "head_commit": {
            "id": f"{number:040x}",
            "message": "Round prices up\n\nCafé + 5% tax",
            "author": {"name": "dev", "email": "dev@example.com"},
        },
        "repository": repository(),
        "head_repository": repository(),
    }
    workflow = {"id": 3, "name": "tests", "path": run["path"], "state": "active"}
    whose = {"repository": repository(), "sender": account("dev")}
    return {"action": action, "workflow_run": run, "workflow": workflow} | whose


def push(commits):
    made = [
        {"id": f"{n:040x}", "message": f"Change {n}", "modified": [f"src/{n}/{'x' * 900}.py"]}
        for n in range(commits)
    ]
    return {"ref": "refs/heads/main", "commits": made, "repository": repository()}
