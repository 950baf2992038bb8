"""The Policy actor: gives each Source from outside its wake class."""

from collections.abc import Callable
from typing import assert_never

from msgspec.structs import replace

from ..core.policy.rules import classify
from ..core.settings.home import Home
from ..core.sources.rules import Admit
from .base import LoopActor, OnDeath, Ref, tell
from .messages import Classify, Decide, Submission, UseHome


class PolicyActor(LoopActor):
    def __init__(self, on_death: OnDeath, inbox: Ref, home: Home, now: Callable[[], float]) -> None:
        super().__init__(on_death)
        self._inbox = inbox
        self._home = home
        self._now = now

    def on_receive(self, message: Classify | UseHome) -> None:
        match message:
            case Classify():
                now = self._now()
                tell(self._inbox, Decide([self._classified(it, now) for it in message.submissions]))
            case UseHome():
                self._home = message.home
            case _:
                assert_never(message)

    def _classified(self, submission: Submission, now: float) -> Submission:
        admit = submission.change
        assert isinstance(admit, Admit)
        profile = self._home.profiles.get(admit.origin.bot)
        if profile is None or admit.verdict:
            # The Inbox refuses a Source for a bot that does not exist. A large one has its verdict.
            return submission
        try:
            verdict = classify(profile.policy, admit.origin, admit.text, admit.files, now=now)
        except Exception:
            # The Inbox classifies a Source that has no verdict, and contains a fault in that.
            return submission
        return replace(submission, change=replace(admit, verdict=verdict))
