"""Facts about the Host and its bots as a whole."""

from ..record import Fact
from ..rows import Stored
from ..state import State
from ..tables import ANSWERS_INDEX, BOTS, HOSTS, KEYS, PROMPTS, STARTS_INDEX, bot_row, host_row


class HostStarted(Fact, frozen=True, tag="host_started"):
    version: str
    after_crash: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(HOSTS, host_row(state), stopped_cleanly=False, started_at=at)
        state.link(STARTS_INDEX, seq)


class HostStopped(Fact, frozen=True, tag="host_stopped"):
    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(HOSTS, host_row(state), stopped_cleanly=True)


class PauseSet(Fact, frozen=True, tag="pause_set"):
    """An empty `bot` is the whole Host."""

    bot: str
    paused: bool
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        if self.bot:
            state.update(BOTS, bot_row(state, self.bot), paused=self.paused)
        else:
            state.update(HOSTS, host_row(state), paused=self.paused)


class BudgetSpent(Fact, frozen=True, tag="budget_spent"):
    bot: str
    day_and_budget: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(BOTS, bot_row(state, self.bot), told_spent=self.day_and_budget)


class KeyUsed(Fact, frozen=True, tag="key_used"):
    """Text: the first answer. Cause: the first Fact of the change. The strings are hashes."""

    key: str
    input_digest: str
    has_answer: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        if self.has_answer:
            state.link(ANSWERS_INDEX, seq)
        state.add(KEYS, Stored(self.key, seq, self.input_digest))


class PromptStored(Fact, frozen=True, tag="prompt_stored"):
    """Text: a Prompt, as JSON."""

    digest: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(PROMPTS, Stored(self.digest, seq))
