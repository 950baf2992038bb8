"""`wakeful chat` on a terminal: lines scroll above a prompt, which also holds the streaming draft.

A draft may never become a reply (rule 10), so it stays where it can be taken back.
"""

import asyncio
import shutil
import sys
from contextlib import suppress
from textwrap import TextWrapper

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import FormattedText

from ..client import Client
from ..output import headed, safe
from .narration import NarratedLine, Voice, remark
from .session import HELP, ChatSession

STYLES: dict[Voice, tuple[str, str]] = {
    "reply": ("bold ansigreen", ""),
    "person": ("bold ansiblue", ""),
    "work": ("ansicyan", "ansicyan"),
    "approval": ("bold ansiyellow", "ansiyellow"),
    "remark": ("", "italic ansimagenta"),
}
ANSWERS = {"y": "/allow", "yes": "/allow", "n": "/deny", "no": "/deny"}


class ChatScreen:
    def __init__(self, client: Client, bot: str) -> None:
        self._bot = bot
        self._session: PromptSession[str] = PromptSession(self._prompt, erase_when_done=True)
        self._session.default_buffer.on_text_changed += self._note_start
        self._chat_session = ChatSession(client, bot, self._show, self._session.app.invalidate)
        self._lines: list[NarratedLine] = []
        # An answer is for the approval that was on the screen when typing began, never a later one.
        self._begun_under: str | None = None
        self._drawn = ""

    def run(self) -> None:
        with asyncio.Runner() as runner:
            self._loop = runner.get_loop()
            self._show(remark(f"Talking with {self._bot}. {HELP}"))
            self._chat_session.open()
            self._chat_session.in_background(self._run_until_exit)
            self._over: asyncio.Future[None] = self._loop.create_future()
            runner.run(self._converse())

    def _run_until_exit(self) -> None:
        try:
            self._chat_session.run()
        except Exception as error:
            self._loop.call_soon_threadsafe(self._over.set_exception, error)
        else:
            self._loop.call_soon_threadsafe(self._over.set_result, None)

    async def _converse(self) -> None:
        reading = asyncio.create_task(self._read())
        reading.add_done_callback(lambda _: self._chat_session.end())
        try:
            await self._over
        finally:
            reading.cancel()
            with suppress(asyncio.CancelledError):
                await reading
            self._print()

    async def _read(self) -> None:
        while True:
            try:
                line = await self._session.prompt_async()
            except (EOFError, KeyboardInterrupt):
                return
            asked, self._begun_under = self._begun_under, None
            if line.strip():
                self._show(NarratedLine("person", "you:", line))
                self._chat_session.take(_with_approval_id(line, asked or ""))

    def _note_start(self, buffer: Buffer) -> None:
        if not buffer.text:
            self._begun_under = None
        elif self._begun_under is None:
            self._begun_under = self._drawn

    def _prompt(self) -> FormattedText:
        chat_session, parts = self._chat_session, []
        if chat_session.is_lost:
            parts.append((STYLES["remark"][1], "Waiting for the Host…\n"))
        elif chat_session.is_busy:
            head = f"{self._bot}: "
            parts += [
                (STYLES["reply"][0], head),
                ("", f"{_tail(chat_session.draft, len(head))}…\n"),
            ]
        self._drawn = chat_session.asked
        if self._drawn:
            ask = f"Allow {self._drawn}? y, n, or /deny REASON. All else is a message.\n"
            parts.append((STYLES["approval"][0], ask))
        return FormattedText([*parts, (STYLES["person"][0], "you: ")])

    def _show(self, line: NarratedLine) -> None:
        """Show a line. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._queue, line)

    def _queue(self, line: NarratedLine) -> None:
        if not self._lines:
            run_in_terminal(self._print)
        self._lines.append(line)

    def _print(self) -> None:
        lines, self._lines = self._lines, []
        for line in lines:
            head_style, style = STYLES[line.voice]
            head, whole = safe(line.head), headed(line.head, line.text)
            if line.voice != "approval":
                whole = "\n".join(_wrapped(whole, shutil.get_terminal_size().columns - 1))
            print_formatted_text(FormattedText([(head_style, head), (style, whole[len(head) :])]))
        sys.stdout.flush()


def _with_approval_id(line: str, asked: str) -> str:
    """Address an answer that has no id to the approval that the person saw."""
    typed = line.strip()
    if asked and typed.lower() in ANSWERS:
        return f"{ANSWERS[typed.lower()]} {asked}"
    name, _, rest = typed.partition(" ")
    if name in ANSWERS.values() and not rest.lstrip().startswith("apr_"):
        return f"{name} {asked} {rest}" if asked else "/help"
    return line


def _tail(draft: str, head: int) -> str:
    """Return as much of the end of the draft as fits above the prompt."""
    columns, rows = shutil.get_terminal_size()
    room = max(rows - 6, 1)
    return "\n".join(_wrapped(headed("", draft[-room * columns :]), columns - 2 - head)[-room:])


def _wrapped(text: str, columns: int) -> list[str]:
    wrapper = TextWrapper(max(columns, 20), subsequent_indent="    ", break_on_hyphens=False)
    wrapper.break_long_words = False
    return [line for it in text.split("\n") for line in wrapper.wrap(it) or [""]]
