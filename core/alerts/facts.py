"""Facts about Alerts."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from .rows import ALERTS, Alert, AlertState


class AlertOpened(Fact, frozen=True, tag="alert_opened"):
    """Text: what is wrong and what to do, in the Host's own words."""

    text_owner = "host"

    key: str
    bot: str
    detail: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        row = Alert(seq, self.key, self.bot, at, at, text=seq, detail=self.detail)
        state.add(ALERTS, row)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


class AlertFact(Fact, frozen=True):
    alert: int

    def place(self, reader: Reader) -> Place:
        return Place(reader.need(ALERTS, self.alert).bot)

    def usual_cause(self) -> int:
        return self.alert


class AlertRepeated(AlertFact, frozen=True, tag="alert_repeated"):
    """Its cause struck again, so it is open. Text: its new words, if it is `reworded`."""

    text_owner = "host"

    reworded: bool = False
    detail: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(ALERTS, self.alert)
        state.update(
            ALERTS,
            row,
            count=row.count + 1,
            raised_at=at,
            cleared_at=None,
            text=seq if self.reworded else row.text,
            detail=self.detail,
        )


class AlertCleared(AlertFact, frozen=True, tag="alert_cleared"):
    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(ALERTS, state.need(ALERTS, self.alert), cleared_at=at)


class AlertTold(AlertFact, frozen=True, tag="alert_told"):
    """The owner was told that it is open, or that it has cleared."""

    news: AlertState

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(ALERTS, self.alert)
        all_clears = row.all_clears + (self.news == "cleared")
        state.update(ALERTS, row, told=self.news, told_at=at, all_clears=all_clears)
