"""The Jinja2 environment, and the filters that the templates use."""

import re
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from . import text

# How each state, status or wake class is coloured. All others are neutral.
_TONES = {
    "good": "succeeded completed allowed done sent merged approved open met",
    "busy": "running observed inprogress now",
    "wait": "held paused awaiting_approval pending waiting blocked unreported unknown stalled"
    " required changes_requested",
    "bad": "failed needs_repair denied interrupted",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_SECTIONS = {
    "src": "sources",
    "turn": "turns",
    "asg": "assignments",
    "tkt": "tickets",
    "mr": "merge-requests",
}
_MENTION = re.compile(rf"\b(?:{'|'.join(_SECTIONS)})_[0-9]{{6,18}}\b")
MENTION_CHARACTERS = 8000
_LABELS = {
    "waiting_reason": "Waiting for",
    "progress": "Progress",
    "next_action": "Next",
    "result": "Result",
}
_FIELD = re.compile(rf"^({'|'.join(_LABELS)}): ", re.MULTILINE)


def when(at: datetime) -> Markup:
    """Mark up a time, which the page's script then shows in the reader's own zone."""
    return Markup(f'<time datetime="{at.isoformat()}">{at:%Y-%m-%d %H:%M:%S} UTC</time>')


def words(name: str) -> str:
    return "in progress" if name == "inprogress" else name.replace("_", " ")


def badge(state: str) -> Markup:
    return Markup('<span class="badge {}">{}</span>').format(tone(state), words(state))


def tone(state: str) -> str:
    return _TONE_OF.get(state, "calm")


def section(id: str) -> str:
    """Where the page of the thing with that id is; empty if it has none."""
    return _SECTIONS.get(id.partition("_")[0], "")


def mentions(message: str) -> list[str]:
    """The first few things with a page that a message names."""
    return list(dict.fromkeys(_MENTION.findall(message[:MENTION_CHARACTERS])))[:3]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(count: float) -> str:
    """Shorten a number to three figures: 950, 12.3k, 10M."""
    rounded = float(f"{count:.3g}")
    for size, unit in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return f"{rounded:g}"


def money(amount: float) -> str:
    """Two decimals, or four where two would show a cost as nothing."""
    return f"{amount:,.4f}" if 0 < amount < 0.1 else f"{amount:,.2f}"


def period(seconds: float) -> str:
    for size, unit in (86400, "day"), (3600, "hour"), (60, "minute"):
        if seconds % size == 0:
            return unit if seconds == size else counted(int(seconds // size), unit)
    return f"{seconds:,.10g} s"


def labelled(account: str) -> str:
    """Put words in place of the field names in a delegate's update."""
    return _FIELD.sub(lambda it: f"**{_LABELS[it[1]]}:** ", account)


def before_ending(message: str) -> str:
    """Leave off a last paragraph that the page's own line and buttons stand for."""
    rest, _, last = message.rpartition("\n\n")
    return rest if rest and (last == "[Stopped here.]" or "`wakeful retry" in last) else message


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_OWN = when, words, badge, tone, section, mentions, counted, short, money, period
_TEXT = labelled, before_ending, text.markdown, text.sentence, text.exact, text.fields
TEMPLATES.filters |= {it.__name__: it for it in (*_OWN, *_TEXT)}
