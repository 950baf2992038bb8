"""The kinds of channel: ours, and those of the entry point group `wakeful.channels`."""

import os
import re
import traceback
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from ...config.home import invalid_profiles
from ...config.problems import Keys, advice
from ...core.channels.mailbox import ADDRESS
from ...core.errors import Mistake, how_to_install
from ...core.settings.home import Home
from .base import Adapter, Channel

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "wakeful.channels"
ID_LISTS = ("owners", "approvers", "trusted", "senders", "chats", "open_chats")


class Kind(NamedTuple):
    """A built-in kind of channel, keyed by the name of its package and of its extra.

    `person` and `group` each hold the pattern of such an id, and words that describe it.
    """

    adapter: str
    library: str
    person: tuple[str, str]
    group: tuple[str, str]


OURS = {
    "telegram": Kind(
        "Telegram",
        "telegram",
        (r"[1-9][0-9]*", "a user's number, such as 1001"),
        (r"-[1-9][0-9]*", "a group's number, such as -1001234"),
    ),
    "slack": Kind(
        "Slack",
        "slack_sdk",
        (r"[UW][A-Z0-9]+", "a member id, such as U012ABCDEF"),
        (r"[CG][A-Z0-9]+", "a channel id, such as C012ABCDEF"),
    ),
    "email": Kind("Email", "imapclient", (ADDRESS, "a mail address, in lower case"), ("", "")),
}


@cache
def _plugins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=GROUP)}


def _missing_extra(kind: str) -> str | None:
    if kind in OURS and find_spec(OURS[kind].library) is None:
        return f"its library is not installed; {how_to_install(kind)}"
    return None


def make_adapter(name: str, settings: Channel) -> Adapter:
    """Make a channel's adapter, or raise Mistake. This blocks while its library loads."""
    kind = settings.type or name
    if missing := _missing_extra(kind):
        raise Mistake(missing)
    try:
        if kind in OURS:
            make = getattr(import_module(f".{kind}.adapter", __package__), OURS[kind].adapter)
        else:
            make = _plugins()[kind].load()
        adapter: Adapter = make(settings)
        return adapter
    except Mistake:
        raise
    except (Exception, SystemExit) as error:
        cause = without_secrets(settings, f"{type(error).__name__}: {error}")
        raise Mistake(f"the adapter for `{kind}` cannot be loaded: {cause}") from None


def without_secrets(settings: Channel, text: str) -> str:
    password_env = settings.mailbox.password_env if settings.mailbox else None
    for variable in filter(None, (settings.token_env, settings.app_token_env, password_env)):
        if value := os.environ.get(variable, "").strip():
            text = text.replace(value, f"${variable}").replace(quote(value), f"${variable}")
    return text


def described(settings: Channel, error: Exception) -> str:
    """Describe an error for the log, without secrets. A bug is shown with its traceback."""
    is_known = isinstance(error, Mistake)
    text = str(error) if is_known else "".join(traceback.format_exception(error))
    return without_secrets(settings, text)


def check_channels(home: Home) -> None:
    """Check each channel's settings, and raise Invalid with the file and line of each fault."""
    findings: list[tuple[str, Keys, str]] = []
    users: dict[str, str] = {}
    for bot, profile in home.profiles.items():
        for name, channel in profile.channels.items():
            faults = list(_faults(channel.type or name, channel))
            title = f"{bot}'s {name}"
            if channel.token_env and (first := users.setdefault(channel.token_env, title)) != title:
                cause = f"{first} has this token too, and each would miss messages; use another"
                faults.append((("token_env",), cause))
            findings += [(bot, ("channels", name, *keys), cause) for keys, cause in faults]
    if findings:
        raise invalid_profiles(home, findings)


def _faults(kind: str, channel: Channel) -> Iterator[tuple[Keys, str]]:
    if channel.mailbox and kind != "email":
        yield ("mailbox",), "only an email channel has one; add `type: email`"
    if kind not in OURS:
        if kind not in _plugins():
            yield (), f"there is no channel `{kind}`; {advice(kind, [*OURS, *_plugins()])}"
        return
    if kind == "email" and (faults := list(_mail_faults(channel))):
        yield from faults
        return
    if kind != "email" and not channel.token_env:
        yield (), "`token_env` is missing; add the variable that holds the bot's token"
    if kind == "slack" and not channel.app_token_env:
        yield (), "`app_token_env` is missing; add the variable that holds the xapp- token"
    for key in ID_LISTS:
        pattern, words = OURS[kind].group if key.endswith("chats") else OURS[kind].person
        if not all(re.fullmatch(pattern, id) for id in getattr(channel, key)):
            yield (key,), f"each must be {words}; `wakeful outbox refused` shows who has written"


def _mail_faults(channel: Channel) -> Iterator[tuple[Keys, str]]:
    if channel.mailbox is None:
        yield (), "`mailbox` is missing; add its `address`, `imap`, `smtp` and `password_env`"
        return
    unused = {
        "approvers": "approvals are never decided by mail",
        **dict.fromkeys(("chats", "open_chats"), "email has no groups"),
        **dict.fromkeys(
            ("token_env", "app_token_env", "base_url"), "`mailbox` says how to sign in"
        ),
    }
    if channel.mailbox.watch_only:
        unused |= dict.fromkeys(("owners", "trusted", "senders"), "a watched mailbox hears no one")
    yield from (
        ((key,), f"{why}; remove it") for key, why in unused.items() if getattr(channel, key)
    )
    if {channel.mailbox.address, *channel.mailbox.aliases} & set(channel.people):
        yield ("mailbox",), "the bot would answer itself; give it an address of its own"


def problems(home: Home) -> Iterator[str]:
    """List what keeps a valid channel from working. Unset variables are reported elsewhere."""
    for bot, profile in home.profiles.items():
        for name, channel in profile.channels.items():
            if missing := _missing_extra(channel.type or name):
                yield f"Channel {name} of {bot}: {missing}."
            if not (channel.owners or (channel.mailbox and channel.mailbox.watch_only)):
                yield (
                    f"Channel {name} of {bot} has no `owners`. Start the Host, write to the bot,"
                    " and `wakeful outbox refused` shows your id."
                )
