"""The Policy actor: gives each Source from outside its wake class."""

from collections.abc import Callable

from ..core.home import Home
from ..core.policy import classify
from ..core.rules.sources import Admit
from .base import Actor, OnDeath, Ref, tell
from .messages import Decide, Submission


class Policy(Actor):
    def __init__(self, on_death: OnDeath, inbox: Ref, home: Home, now: Callable[[], float]) -> None:
        super().__init__(on_death)
        self._inbox = inbox
        self._home = home
        self._now = now

    def on_receive(self, message: Decide | Home) -> None:
        if isinstance(message, Home):
            self._home = message
            return
        now = self._now()
        tell(self._inbox, Decide([self._classified(it, now) for it in message.submissions]))

    def _classified(self, submission: Submission, now: float) -> Submission:
        admit = submission.change
        assert isinstance(admit, Admit)
        profile = self._home.profiles.get(admit.origin.bot)
        if profile is None:
            return submission
        verdict = classify(profile.policy, admit.origin, admit.text, admit.files, now)
        classified = Admit(admit.origin, admit.text, admit.files, verdict)
        return Submission(classified, submission.key, submission.reply)
