"""A project's environment: what `tickets.setup` adds to a checkout, and the cache of it.

Only a checkout of the target fills the cache. Every other checkout gets a copy of its own, so
nothing that a coder does to its clone, or writes in a commit, reaches anyone else's.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from msgspec import json, structs

from ...core.errors import Refusal
from ...core.settings.setup import digest_of
from ...core.settings.tools import Sandbox, SandboxChoice
from ...core.tickets.settings import ProjectSetup
from ..base import Workplace
from ..safe_open import real
from ..sandbox import runner as sandbox
from ..sandbox.process import ProcessResult
from .folders import remove_tree

KEPT = 3
QUOTED_CHARACTERS = 3000
_locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

_DEFINING_FILES = """
set -f
IFS='
'
git ls-files -s -- $files
"""

# Prints what set-up left in a checkout. Python's caches belong to the sources of that one commit.
_LIST = """
git ls-files --others --directory | grep -v '__pycache__/$' || :
"""
# After a power cut, the cache must not list files that never reached the disk.
_SYNC = "sync -f . 2> /dev/null || sync\n"

# Its input is such a list. Installers write the checkout's path into scripts, editable installs
# and links, so each of those is pointed at this checkout. The list is also kept out of commits.
_COPY = r"""
mkdir -p .git/info
while IFS= read -r entry; do
    part=./${entry%/}
    [ -e "$origin/$part" -o -L "$origin/$part" ] && [ ! -e "$part" -a ! -L "$part" ] || continue
    printf '/%s\n' "${entry%/}" | sed 's/[][*?\\]/\\&/g' >> .git/info/exclude
    mkdir -p "$(dirname "$part")"
    cp -a "$origin/$part" "$part"
    find "$part" -type f -exec grep -lIF -- "$origin" {} + | while IFS= read -r file; do
        sed "s|$pattern|$replacement|g" "$file" > .git/wakeful-moved
        [ -w "$file" ] || chmod u+w "$file"
        cat .git/wakeful-moved > "$file"
    done
    find "$part" -type l -lname '/*' | while IFS= read -r link; do
        to=$(readlink "$link")
        case $to in "$origin"/*) ln -sfn "$here${to#"$origin"}" "$link";; esac
    done
done
"""


class RunScript(Protocol):
    async def __call__(
        self,
        folder: Path,
        script: str,
        values: dict[str, str],
        *,
        shown: Sequence[Path] = (),
        stdin: bytes = b"",
    ) -> bytes: ...


class CheckOut(Protocol):
    async def __call__(self, folder: Path) -> None: ...


class SetupFailed(Refusal):
    def __init__(self, why: str) -> None:
        super().__init__("conflict", why)


def how_it_failed(command: str, ran: ProcessResult) -> str:
    """Say how the command failed, or give "" if it succeeded."""
    if not (ran.exit_code or ran.timed_out):
        return ""
    how = "ran out of time" if ran.timed_out else f"exited with {ran.exit_code}"
    return f"`{command}` {how}.\n\n{ran.output[-QUOTED_CHARACTERS:].strip()}".strip()


class Environment:
    def __init__(self, place: Workplace, setup: ProjectSetup, run: RunScript) -> None:
        self._place, self._setup, self._run = place, setup, run
        self._cache = real(place.home.path) / "environments" / place.bot

    async def provide(self, folder: Path, check_out: CheckOut, *, is_target: bool) -> None:
        """Adds the environment to a fresh checkout. `check_out` makes another of its commit.

        Set-up never runs in `folder`, where it could change the files that are to be judged.
        """
        entry = self._cache / await self._key(folder)
        listed = entry / "made"
        async with _locks[self._cache]:
            if is_target and not listed.exists():
                await check_out(entry / "tree")
                await self._fill(entry / "tree", listed)
            if listed.exists():
                listed.touch()
                await self._copy(entry / "tree", folder, listed.read_bytes())
                return
        scratch = real(folder).with_name(f"{folder.name}-setup")
        try:
            await check_out(scratch)
            await self._install(scratch)
            await self._copy(scratch, folder, await self._run(scratch, _LIST, {}))
        finally:
            await asyncio.to_thread(remove_tree, scratch)

    async def _key(self, folder: Path) -> str:
        files = await self._run(folder, _DEFINING_FILES, {"files": "\n".join(self._setup.files)})
        # The cache holds its own path, so it is made again in a home that has moved.
        settings = self._setup, self._sandbox(), self._place.profile.workspace, str(self._cache)
        return digest_of(json.encode(settings) + files)

    def _sandbox(self) -> SandboxChoice:
        choice = self._place.profile.sandbox
        if choice == "none" or not self._setup.hosts:
            return choice
        settings = choice if isinstance(choice, Sandbox) else Sandbox()
        return structs.replace(settings, network=False, hosts=settings.hosts + self._setup.hosts)

    async def _install(self, folder: Path) -> None:
        place, command = replace(self._place, workspace=folder), self._setup.command
        argv = ["/bin/sh", "-ec", command]
        ran = await sandbox.run(place, argv, sandbox=self._sandbox(), hosts=())
        if why := how_it_failed(command, ran):
            if refused := ", ".join(ran.refused_hosts):
                why += f"\n\nThe sandbox refused {refused}, which `tickets.setup.hosts` can list."
            raise SetupFailed(f"the set-up {why}")

    async def _fill(self, tree: Path, listed: Path) -> None:
        await asyncio.to_thread(self._make_room, listed.parent)
        await self._install(tree)
        draft = listed.with_suffix(".draft")
        draft.write_bytes(await self._run(tree, _LIST, {}))
        await self._run(tree, _SYNC, {})
        draft.rename(listed)

    def _make_room(self, new: Path) -> None:
        """Removes the entries that were never finished, and those unused for longest."""
        whole = sorted(self._cache.glob("*/made"), key=lambda it: -it.stat().st_mtime)
        for entry in {*self._cache.iterdir()} - {new, *(it.parent for it in whole[: KEPT - 1])}:
            (entry / "made").unlink(missing_ok=True)
            remove_tree(entry)

    async def _copy(self, origin: Path, folder: Path, listed: bytes) -> None:
        values = {
            "origin": str(origin),
            "here": str(real(folder)),
            "pattern": re.sub(r"[\\.*^$|\[]", r"\\\g<0>", str(origin)),
            "replacement": re.sub(r"[\\&|]", r"\\\g<0>", str(real(folder))),
        }
        await self._run(folder, _COPY, values, shown=[origin], stdin=listed)
