"""Finds a form of request that a server takes, and remembers it.

No error's wording is read. A refused request costs nothing, so the forms are simply tried in turn.
What a history needed is written in the answer that it got, so it holds for that transcript alone
and outlives a restart. What the server needs of every request is remembered here.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ..core.prompt import Answer, Input, ModelRequest, Prompt, ToolSchema
from .failures import Unserved
from .forms import EVERY_ENTRY, OF_HISTORY, STEPS, RequestForm, Step

log = logging.getLogger(__name__)

Rung = tuple[Step, ...]
# `newer` is not among these, since a server that takes the older name may refuse it.
TOGETHER: Rung = (
    "spacing",
    "uncached",
    "extras",
    "unlimited",
    "schemas",
    "reasoning",
    "images",
    "text",
)
# Each step is tried alone, then more and more together. Only a rung's last step surely mattered.
RUNGS: tuple[Rung, ...] = (
    *((step,) for step in STEPS),
    ("spacing", "newer"),
    *(TOGETHER[:count] for count in range(2, len(TOGETHER) + 1)),
)
# A chat template that cannot take a form answers 500, but so does a server that is down.
RUNGS_AFTER_500: tuple[Rung, ...] = (("spacing",), ("schemas",), ("text",), TOGETHER)
TRIES_THAT_CLIMB = (2, 4, 8, 16)
# A form may have passed by luck, and servers are upgraded, so the usual one is tried again.
REMEMBER_SECONDS = 3600
MAX_TOOL_SEARCHES = 4
PROBE = (Input("Answer with the word ok."),)


class Accepted(Struct, frozen=True):
    """An accepted request's answer, with the steps that would have changed it but were not
    needed."""

    answer: Answer
    unchanged: set[Step]


# A Send returns None, and sends nothing, if the same body has already been refused.
Send = Callable[[ModelRequest, RequestForm, set[int]], Awaitable[Accepted | None]]


class Ladder:
    """Finds and remembers a request form that one model's server accepts; `notes` describe it."""

    def __init__(self, origin: str) -> None:
        self.notes: list[str] = []
        self._origin = origin
        self._until: dict[tuple[Step, int], float] = {}
        self._suspected: set[Step] = set()
        self._needless: set[Step] = set()
        self._refused_tools: dict[str, ToolSchema] = {}

    async def answer(self, request: ModelRequest, send: Send) -> Answer:
        try:
            return await self._climb(request, send)
        except Unserved as error:
            if error.trouble != "rejected" or not await self._find_tools(request, send):
                raise
        return await self._climb(request, send)

    async def _climb(self, request: ModelRequest, send: Send) -> Answer:
        usual, refused = self._usual(request), set[int]()
        try:
            taken = await send(request, usual, refused)
            assert taken
            return self._marked(taken, usual, request)
        except Unserved as error:
            first = error
        for rung in _rungs(first, request.tries):
            form = usual.plainer(rung, len(request.entries))
            try:
                taken = await send(request, form, refused)
            except Unserved as error:
                if error.trouble != "rejected" and not error.is_crash:
                    raise
                continue
            if taken:
                self._learn(rung[-1], request, is_sure=not first.is_crash)
                return self._marked(taken, form, request)
        raise first

    def _usual(self, request: ModelRequest) -> RequestForm:
        steps: dict[Step, int] = {}
        for place, entry in enumerate(request.entries):
            if type(entry) is Answer and entry.plainer and entry.origin == self._origin:
                steps |= {step: place for step in OF_HISTORY if step in entry.plainer}
        for (step, scope), until in self._until.items():
            if until > time.monotonic() and scope == _scope(step, request):
                steps[step] = EVERY_ENTRY
        refused = self._refused_tools
        tools = request.prompt.tools if refused else ()
        return RequestForm(
            steps, frozenset(tool.name for tool in tools if refused.get(tool.name) == tool)
        )

    def _marked(self, taken: Accepted, form: RequestForm, request: ModelRequest) -> Answer:
        self._needless |= taken.unchanged
        last = len(request.entries) - 1
        marks = tuple(step for step in OF_HISTORY if step in form and form.covers(step, last))
        return replace(taken.answer, plainer=marks) if marks else taken.answer

    def _learn(self, step: Step, request: ModelRequest, is_sure: bool) -> None:
        self._note(f"needs {STEPS[step]}")
        if step in OF_HISTORY:
            # If the server refuses even what it has just written, the fault is not in this history.
            answers = (entry for entry in reversed(request.entries) if isinstance(entry, Answer))
            is_again = step in next(answers, Answer()).plainer
            is_sure = is_again and step != "images" and step not in self._needless
        elif not is_sure:
            is_sure = step in self._suspected
            self._suspected.add(step)
        if is_sure:
            now = time.monotonic()
            self._until = {key: until for key, until in self._until.items() if until > now}
            self._until[step, _scope(step, request)] = now + REMEMBER_SECONDS

    async def _find_tools(self, request: ModelRequest, send: Send) -> bool:
        """Whether some tools were the cause. They are found by halving, with tiny requests."""

        async def takes(tools: list[ToolSchema]) -> bool:
            try:
                await send(ModelRequest(Prompt("", tuple(tools)), PROBE), plainest, set())
            except Unserved as error:
                if error.trouble != "rejected":
                    raise
                return False
            return True

        plainest, known = RequestForm().plainer(TOGETHER, 0), self._usual(request).left_out
        offered = [tool for tool in request.prompt.tools if tool.name not in known]
        if not offered or await takes(offered) or not await takes([]):
            return False
        tools, good = list(offered), 0
        for _ in range(MAX_TOOL_SEARCHES):
            bad = len(tools)
            while bad - good > 1:
                middle = (good + bad) // 2
                good, bad = (middle, bad) if await takes(tools[:middle]) else (good, middle)
            del tools[good]
            if good == len(tools) or await takes(tools):
                break
        else:
            # This happens when a server limits the number of tools.
            del tools[good:]
        # A bot with no tools cannot work, so its owner must be shown the error.
        if not tools:
            return False
        for tool in offered:
            if tool not in tools:
                self._refused_tools[tool.name] = tool
                self._note(f"refuses the tool {tool.name}, which is left out")
        return True

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            log.warning("%s %s", self._origin, note)


def _rungs(error: Unserved, tries: int) -> Iterator[Rung]:
    if error.trouble == "rejected":
        yield from RUNGS
    elif error.is_crash and tries in TRIES_THAT_CLIMB:
        yield from RUNGS_AFTER_500


def _scope(step: Step, request: ModelRequest) -> int:
    """One bot's odd tool is no reason to change the schemas of another's."""
    return hash(tuple(tool.name for tool in request.prompt.tools)) if step == "schemas" else 0
