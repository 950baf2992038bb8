"""A reply as Telegram takes it: plain text, and entities that say how each stretch looks."""

from functools import partial
from itertools import groupby

from ....core.channels.settings import PART_UNITS
from ....core.outbox.splitting import units_in
from ..base import Outgoing
from ..styling import Run, Style, renderings, text_of

Entity = dict[str, str | int]

# Telegram ignores the entities past this many.
MAX_ENTITIES = 100
TYPES: dict[Style, str] = {
    "quote": "blockquote",
    "pre": "pre",
    "bold": "bold",
    "italic": "italic",
    "strike": "strikethrough",
    "code": "code",
}


def styled(outgoing: Outgoing) -> tuple[str, list[Entity]]:
    for runs in renderings(outgoing):
        text, entities = text_of(runs), _entities(runs)
        if units_in(text) <= PART_UNITS["telegram"] and len(entities) <= MAX_ENTITIES:
            break
    return text, entities


def _entities(runs: list[Run]) -> list[Entity]:
    entities: list[Entity] = []
    for style, type in TYPES.items():
        offset = 0
        for has_style, stretch in groupby(runs, partial(_has, style)):
            same = list(stretch)
            length = units_in(text_of(same))
            if has_style:
                entities.append({"type": type, "offset": offset, "length": length})
            if has_style and style == "pre" and same[0].language:
                entities[-1]["language"] = same[0].language
            offset += length
    return sorted(entities, key=lambda entity: entity["offset"])


def _has(style: Style, run: Run) -> bool:
    """Telegram lets no emphasis lie over code."""
    return style in run.styles and ("code" not in run.styles or style in ("code", "quote"))
