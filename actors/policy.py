"""The Policy actor: gives each Source from outside its wake class."""

from collections.abc import Callable

from ..core.policy.rules import classify
from ..core.settings.home import Home
from ..core.sources.rules import Admit
from .base import LoopActor, OnDeath, Ref, tell
from .messages import Decide


class PolicyActor(LoopActor):
    def __init__(self, on_death: OnDeath, inbox: Ref, home: Home, now: Callable[[], float]) -> None:
        super().__init__(on_death)
        self._inbox = inbox
        self._home = home
        self._now = now

    def on_receive(self, message: Decide | Home) -> None:
        if isinstance(message, Home):
            self._home = message
            return
        now, profiles = self._now(), self._home.profiles
        for submission in message.submissions:
            admit = submission.change
            assert isinstance(admit, Admit)
            origin, text, files = admit.origin, admit.text, admit.files
            if profile := profiles.get(origin.bot):
                verdict = classify(profile.policy, origin, text, files, now)
                submission.change = Admit(origin, text, files, verdict)
        tell(self._inbox, message)
