"""A transcript as it is sent to one model, kept from call to call so that only the new costs work.

It is kept in the request's Memo, so its text lives no longer than the transcript does.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import is_

from msgspec import Raw, Struct
from msgspec.structs import replace

from ..core.prompt import Answer, Entry, Memo, ModelRequest, Prompt, ToolSchema
from .forms import RequestForm
from .images import Fitted, fit_all
from .normalizer import Normalizer, wire_name
from .schemas import mended, simplified, with_bounds_in_words
from .usage import texts_of
from .wire import Json, encode

# A run is answers in a row, or all that lies between them. No API puts two runs in one message.
# The last may still grow, and Anthropic's cache markers go on two of the last four.
OPEN_RUNS = 4
KEPT_OFFERS = 64


class Offer(Struct, frozen=True):
    """The tools as they are sent to a server, with the real name for each name sent."""

    tools: tuple[ToolSchema, ...]
    encoded: list[Raw]
    names: dict[str, str]


class Prepared:
    """A transcript made ready to send.

    Of its `entries`, `earlier` are encoded and `recent` are not yet.
    """

    def __init__(self, by: "Preparer", prompt: Prompt, form: RequestForm) -> None:
        tools = tuple(tool for tool in prompt.tools if tool.name not in form.left_out)
        offer = by.offer(tools, is_simple="schemas" in form)
        system = prompt.system if prompt.system.strip() else ""
        if form.left_out:
            names = ", ".join(sorted(form.left_out))
            system += f"\n\nYour model's server refuses these tools, so you lack them: {names}."
        self.prompt = Prompt(system, offer.tools)
        self.form = form
        self.fitted: Fitted = {}
        self.tools, self.names = offer.encoded, offer.names
        self.entries: list[Entry] = []
        self.earlier: list[Raw] = []
        self.recent: list[Entry] = []
        self.characters = len(self.prompt.system)
        # These are the transcript's call ids, which may differ from those that are sent.
        self.call_ids: set[str] = set()
        self.normalizer = Normalizer(by.origin, form, by.images, has_tools=bool(offer.tools))
        self._by, self._given = by, ModelRequest(prompt, ())

    def leads_to(self, by: "Preparer", request: ModelRequest, form: RequestForm) -> bool:
        """Whether the request extends this one.

        Entries are compared by identity, as equal ones can differ as JSON.
        """
        given = self._given
        return (
            (by, form) == (self._by, self.form)
            and request.prompt is given.prompt
            and len(request.entries) >= len(given.entries)
            and all(map(is_, request.entries, given.entries))
        )

    def extend(self, entries: Sequence[Entry], fitted: Fitted) -> None:
        self.fitted = fitted
        new = tuple(entries[len(self._given.entries) :])
        self._given = replace(self._given, entries=entries)
        self.call_ids.update(call.id for e in new if isinstance(e, Answer) for call in e.calls)
        accepted = self.normalizer.accept(new, fitted)
        self.entries += accepted
        self.characters += sum(map(len, texts_of(accepted)))
        unsettled = self.recent + accepted
        runs = [len(list(run)) for _, run in groupby(isinstance(e, Answer) for e in unsettled)]
        settled = sum(runs[:-OPEN_RUNS])
        self.earlier += [Raw(encode(item)) for item in self._by.items(unsettled[:settled])]
        self.recent = unsettled[settled:]


class Preparer:
    """Prepares one model's requests. `items` and `tool` write its API's dialect."""

    def __init__(
        self,
        items: Callable[[Sequence[Entry]], Iterable[Json]],
        tool: Callable[[ToolSchema], Json],
        origin: str,
        images: bool,
        words_bounds: bool,
    ) -> None:
        self.items, self.images, self._words_bounds = items, images, words_bounds
        self.origin, self._tool = origin, tool
        self._offers: dict[bytes, Offer] = {}

    async def fit_images(self, request: ModelRequest) -> Fitted:
        if not self.images:
            return {}
        kept = request.memo.kept if request.memo else None
        return await fit_all(request.entries, kept.fitted if isinstance(kept, Prepared) else {})

    @contextmanager
    def preparing(
        self, request: ModelRequest, form: RequestForm, fitted: Fitted
    ) -> Iterator[Prepared]:
        """Take the prepared transcript out of the Memo meanwhile, so no other call finds it
        half made."""
        memo = request.memo or Memo()
        prepared, memo.kept = memo.kept, None
        if not (isinstance(prepared, Prepared) and prepared.leads_to(self, request, form)):
            prepared = Prepared(self, request.prompt, form)
        prepared.extend(request.entries, fitted)
        try:
            yield prepared
        finally:
            memo.kept = prepared

    def offer(self, tools: tuple[ToolSchema, ...], is_simple: bool = False) -> Offer:
        """Return the tools as they are sent, cached by content since most bots have the same
        ones."""
        key = encode([tools, is_simple])
        offer = self._offers.pop(key, None) or self._new_offer(tools, is_simple)
        if len(self._offers) >= KEPT_OFFERS:
            del self._offers[next(iter(self._offers))]
        self._offers[key] = offer
        return offer

    def _new_offer(self, tools: tuple[ToolSchema, ...], is_simple: bool) -> Offer:
        shape = simplified if is_simple else mended
        named = tuple(
            ToolSchema(wire_name(t.name), t.description, shape(t.parameters)) for t in tools
        )
        names = {sent.name: tool.name for sent, tool in zip(named, tools, strict=True)}
        offered = with_bounds_in_words(named) if self._words_bounds else named
        return Offer(offered, [Raw(encode(self._tool(it))) for it in offered], names)
