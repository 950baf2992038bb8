"""Facts about the Host's starts and stops."""

from ..kernel.record import Fact
from ..kernel.state import State
from .rows import HOSTS, STARTS_INDEX, host_row


class HostStarted(Fact, frozen=True, tag="host_started"):
    version: str
    after_crash: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(HOSTS, host_row(state), stopped_cleanly=False, started_at=at)
        state.link(STARTS_INDEX, seq)


class HostStopped(Fact, frozen=True, tag="host_stopped"):
    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(HOSTS, host_row(state), stopped_cleanly=True)
