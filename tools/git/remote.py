"""Fetching from a forge and pushing to it: the only git work that has the token.

It runs outside the sandbox, in a new git folder that borrows the repository's objects and none of
its config or hooks. The token is only in git's environment, and git follows no redirect with it.
"""

import os
from base64 import b64encode
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.errors import Refusal, not_set
from ...core.forges.settings import Forge
from ..sandbox.process import Job, ProcessResult, on_own_thread, run_blocking
from .scripts import only_config

TIMEOUT_SECONDS = 600
QUOTED_CHARACTERS = 2000
# Where the repository keeps the forge's branches, so that none of the owner's own is moved.
FORGE_HEADS = "refs/wakeful/forge"

_BORROW = """
set -eu
git init -q --bare --template= .
echo "$repository/.git/objects" > objects/info/alternates
[ ! -f "$repository/.git/shallow" ] || cp "$repository/.git/shallow" .
"""
# A pattern, unlike a name, may match nothing, as it does before the first push.
_FETCH = """
git fetch -q --no-tags "$url" \\
    "refs/heads/$target:refs/heads/$target" "refs/heads/$branch*:refs/heads/$branch*"
"""
_PUSH = 'git push --porcelain "$url" "$commit:refs/heads/$branch"'

# This runs in the sandbox, in the repository, with the folder of a fetch shown to it.
KEEP_FETCHED = f"""
rm -f ".git/{FORGE_HEADS}/$target.lock" ".git/{FORGE_HEADS}/$branch.lock"
git fetch -q --no-tags --no-write-fetch-head "$fetched" "+refs/heads/*:{FORGE_HEADS}/*"
"""
# This runs in the repository, and prints a word if the forge's branch has what the commit lacks.
FIND_FOREIGN = f"""
theirs=$(git rev-parse -q --verify "{FORGE_HEADS}/$branch") || exit 0
git merge-base --is-ancestor "$theirs" "$commit" || echo foreign
"""


class RemoteFailed(Refusal):
    def __init__(self, ran: ProcessResult) -> None:
        lines = (it for it in ran.output.splitlines() if not it.startswith(("hint:", "Done")))
        said = "git ran out of time" if ran.timed_out else "\n".join(lines).strip()
        super().__init__("unavailable", said[-QUOTED_CHARACTERS:] or f"exit code {ran.exit_code}")
        # Git itself says this, where a forge's own refusal is `[remote rejected]`.
        self.has_diverged = "\t[rejected] (" in ran.output


def token_of(forge: Forge) -> str:
    token = os.environ.get(forge.token_env, "").strip()
    if not token:
        raise Refusal("unauthorized", not_set(forge.token_env))
    if not (token.isascii() and token.isprintable()):
        raise Refusal("unauthorized", f"{forge.token_env} holds a character that no token has")
    return token


async def fetch(forge: Forge, repository: Path, folder: Path, target: str, branch: str) -> None:
    """Fetches the target and our own branch into an empty folder."""
    await _run(forge, repository, folder, _FETCH, target=target, branch=branch)


async def push(forge: Forge, repository: Path, commit: str, branch: str) -> None:
    """Push the commit to its branch, never by force, so that no one else's push is undone."""
    with TemporaryDirectory(prefix="wakeful-push-") as folder:
        await _run(forge, repository, Path(folder), _PUSH, commit=commit, branch=branch)


async def _run(forge: Forge, repository: Path, folder: Path, script: str, **values: str) -> None:
    token = token_of(forge)
    # Both forges take a token as the password, under any name.
    proof = b64encode(f"x-access-token:{token}".encode()).decode()
    config = {
        "http.extraHeader": f"Authorization: Basic {proof}",
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "60",
        "gc.auto": "0",
        "maintenance.auto": "false",
    }
    if authorities := os.environ.get("SSL_CERT_FILE"):
        config["http.sslCAInfo"] = authorities
    env = values | {
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
        "GIT_TERMINAL_PROMPT": "0",
        "repository": str(repository),
        "url": f"{forge.repository}.git",
    }
    job = Job(
        argv=["/bin/sh", "-c", _BORROW + script],
        env=env | only_config(config),
        timeout_seconds=TIMEOUT_SECONDS,
        cwd=folder,
        secrets=[token, proof],
    )
    ran = await on_own_thread(partial(run_blocking, job))
    if ran.exit_code or ran.timed_out:
        raise RemoteFailed(ran)
