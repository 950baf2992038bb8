"""One look at what a watch watches. None of its work is done on the event loop."""

import asyncio
from importlib import import_module
from pathlib import Path

from msgspec import Struct, json

from ...core.errors import Refusal
from ...core.kernel.reader import Reader
from ...core.settings.home import Home
from ...core.settings.setup import digest_of
from ...core.watches.looks import Entries, Finding, Unchanged, WatchSnapshot
from ...core.watches.rows import Watched, wording_of
from ..base import Workplace
from ..builtin import shell
from ..documents.reading import converted
from ..sandbox import runner as sandbox
from . import folders
from .differences import difference

MAX_TEXT_BYTES = 1 << 20
_SHOWN_ERROR_CHARACTERS = 300


class _Feed(Struct):
    entries: list[tuple[str, str]] = []
    error: str = ""


class Look:
    """`body_digest` is the hash of a download that is known to hold no news, and then of this one.

    Converting a page or a feed takes a process, which that spares an unchanged watch.
    """

    def __init__(self, home: Home, disk: Reader, watch: Watched, body_digest: str = "") -> None:
        self._home = home
        self._disk = disk
        self._watch = watch
        self.body_digest = body_digest

    async def make(self) -> Finding:
        """Make the look. Raises Refusal or OSError if it fails."""
        plan, target = self._watch.plan, wording_of(self._disk, self._watch.id).target
        profile = self._home.profile(plan.bot)
        if plan.kind == "folder":
            return await asyncio.to_thread(self._folder, target)
        if plan.kind == "command":
            return await asyncio.to_thread(self._compared, await self._output(target))
        await asyncio.to_thread(import_module, "..web.client", __package__)
        from ..web import client

        body = await client.download(target, profile.web.hosts)
        if body.is_cut:
            raise Refusal("too_large", f"{target} is over {client.MAX_BODY_BYTES >> 20} MiB")
        known, self.body_digest = self.body_digest, await asyncio.to_thread(digest_of, body.data)
        if known == self.body_digest:
            return Unchanged()
        if plan.kind == "url":
            return await asyncio.to_thread(self._compared, await client.text_in(body))
        declared = body.content_type + (f"; charset={body.charset}" if body.charset else "")
        printed = await converted(f"{__package__}.feed_script", [declared], body.data, target)
        return await asyncio.to_thread(_entries, printed, target)

    async def _output(self, command: str) -> str:
        plan = self._watch.plan
        profile = self._home.profiles[plan.bot]
        place = Workplace(
            home=self._home,
            bot=plan.bot,
            conversation=plan.conversation,
            role="worker",
            workspace=Path(profile.workspace),
        )
        await asyncio.to_thread(place.workspace.mkdir, 0o700, parents=True, exist_ok=True)
        argv = shell.argv_for(profile, command)
        ran = await sandbox.run(place, argv, max_stdout_bytes=MAX_TEXT_BYTES)
        if ran.timed_out:
            seconds = profile.limits.tool_seconds
            raise Refusal("unavailable", f"the command took over {seconds:g} seconds")
        if ran.exit_code:
            said = ran.output.strip()[-_SHOWN_ERROR_CHARACTERS:]
            cause = f"the command ended with exit code {ran.exit_code}: {said}"
            raise Refusal("unavailable", cause.removesuffix(": "))
        return ran.stdout.decode(errors="replace")

    def _last_seen(self) -> str | None:
        record = self._disk.record(self._watch.snapshot) if self._watch.snapshot else None
        return None if record is None or record.erased else record.text

    def _compared(self, seen: str) -> Finding:
        text = "\n".join(line.rstrip() for line in seen.rstrip().splitlines())
        if len(data := text.encode()) > MAX_TEXT_BYTES:
            raise Refusal("too_large", f"its text is over {MAX_TEXT_BYTES >> 20} MiB")
        if (digest := digest_of(data)) == self._watch.digest:
            return Unchanged()
        return WatchSnapshot(text, digest, difference(self._last_seen(), text))

    def _folder(self, folder: str) -> Finding:
        watch = self._watch
        return folders.look(self._home, watch.plan.bot, folder, self._last_seen(), watch.digest)


def _entries(printed: str, url: str) -> Entries:
    feed = json.decode(printed, type=_Feed)
    if feed.error:
        raise Refusal("invalid", f"{url} {feed.error}")
    return Entries({digest_of(key.encode()): text for key, text in reversed(feed.entries)})
