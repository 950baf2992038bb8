"""Rule 27's count of those who were refused. It is in memory, so a stranger costs no write."""

import logging
from collections import Counter
from datetime import datetime
from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct

from ...core.kernel.times import moment
from ...core.settings.home import Home
from ..site import Site

log = logging.getLogger(__name__)

MAX_REMEMBERED = 200
MAX_LOGGED_A_MINUTE = 10
MAX_NAME_CHARACTERS = 64

Setting = Literal["senders", "chats", "approvers"]


class Refused(Struct):
    """Adding `id` to the channel's `setting` would let them in. `name` is their own claim.

    If there is a `why`, it is that which kept their message out, and listing them would not help.
    """

    bot: str
    channel: str
    setting: Setting
    id: str
    name: str
    count: int
    last_at: datetime
    why: str = ""


def _is_listed(refused: Refused, home: Home) -> bool:
    profile = home.profiles.get(refused.bot)
    if not (channel := profile.channels.get(refused.channel) if profile else None):
        return False
    lists = {"senders": channel.people, "chats": channel.groups, "approvers": channel.deciders}
    return refused.id in lists[refused.setting]


class Refusals:
    def __init__(self) -> None:
        # By bot and channel, since the Host started.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._latest: dict[tuple[str, str, Setting, str, str], Refused] = {}
        self._minute, self._logged = 0, 0

    def latest(self, home: Home) -> list[Refused]:
        """List those who were refused and are still not listed, with the most recent last."""
        return [it for it in self._latest.values() if it.why or not _is_listed(it, home)]

    def note(
        self, bot: str, channel: str, setting: Setting, id: str, name: str, at: float, why: str = ""
    ) -> None:
        self.counts[bot, channel] += 1
        id, name = id[:MAX_NAME_CHARACTERS], name[:MAX_NAME_CHARACTERS]
        key = bot, channel, setting, id, why
        before = self._latest.pop(key, None)
        count = before.count + 1 if before else 1
        refused = self._latest[key] = Refused(*key[:-1], name, count, moment(at), why)
        if len(self._latest) > MAX_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        if not before:
            self._log(refused, int(at // 60))

    def _log(self, refused: Refused, minute: int) -> None:
        self._logged = self._logged + 1 if minute == self._minute else 1
        self._minute = minute
        if self._logged > MAX_LOGGED_A_MINUTE:
            return
        if refused.why:
            log.warning("%s left out a message from %r: %s", refused.bot, refused.id, refused.why)
        else:
            log.warning(
                "%s refused %r (%r); to let them in, add that id to `channels.%s.%s`",
                *(refused.bot, refused.id, refused.name, refused.channel, refused.setting),
            )


_OF_HOST: WeakKeyDictionary[object, Refusals] = WeakKeyDictionary()


def refusals(site: Site) -> Refusals:
    """Give this Host's record of the senders and chats that its channels refused."""
    return _OF_HOST.setdefault(site.actors, Refusals())
