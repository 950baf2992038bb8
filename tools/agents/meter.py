"""Counts an agent's use from what it reports, so that each step can be charged to the budget."""

from msgspec import Struct
from msgspec.structs import astuple

from ...core.prompt import Usage


class ReportedUsage(Struct, frozen=True, rename="camel"):
    """The `usage` of a prompt's response. Its input leaves out what was cached."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


class Meter:
    def __init__(self, cost: float) -> None:
        # The session's cost so far, as the agent last gave it.
        self.cost = cost
        self._context_tokens = 0
        self._in_prompt = self._untaken = Usage()
        self._reported_money = self._priced_money = self._taken_money = 0.0

    def note_context(self, tokens: int) -> None:
        """Totals come only when a prompt ends, so until then each new size counts as one call.

        That call read the whole context, and had what was there before from a cache.
        """
        if tokens > 0 and tokens != self._context_tokens:
            self._add(Usage(tokens, cached_tokens=min(self._context_tokens, tokens)))
            self._context_tokens = tokens

    def note_cost(self, cost: float) -> None:
        """A total that falls has started again from nothing, as some do in a new process."""
        self._reported_money += max(cost - self.cost if cost >= self.cost else cost, 0)
        self.cost = cost

    def end_prompt(self, reported: ReportedUsage | None) -> None:
        """Add what the totals have beyond what is counted. Nothing is ever taken back."""
        if reported:
            read, written = reported.cached_read_tokens or 0, reported.cached_write_tokens or 0
            total = reported.input_tokens + read + written, read, written, reported.output_tokens
            pairs = zip(total, astuple(self._in_prompt), strict=True)
            sent, read, written, output = (max(it - counted, 0) for it, counted in pairs)
            read = min(read, sent)
            self._add(Usage(sent, read, min(written, sent - read), output))
        self._in_prompt = Usage()

    def _add(self, usage: Usage) -> None:
        self._in_prompt += usage
        self._untaken += usage

    def take_usage(self) -> Usage:
        usage, self._untaken = self._untaken, Usage()
        return usage

    def take_money(self, priced: float) -> float:
        """Of the cost that the agent gives and that of its tokens, the higher total is charged."""
        self._priced_money += priced
        before, self._taken_money = self._taken_money, max(self._priced_money, self._reported_money)
        return self._taken_money - before
