"""The pages of people and tokens."""

from typing import get_args

from ....core.people.rows import (
    PEOPLE,
    PEOPLE_INDEX,
    RIGHTS_OF,
    TOKENS,
    TOKENS_INDEX,
    Right,
)
from ....core.people.views import show_person, show_token
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

SHOWN = 50


@PAGES.at("/people")
def people(context: PageContext) -> Screen:
    reader, window = context.reader, context.window([PEOPLE_INDEX], SHOWN)
    found = [show_person(reader, reader.need(PEOPLE, id)) for id in window.ids]
    return Screen("people.html", people=found, older=window.older, roles=list(RIGHTS_OF))


@PAGES.at("/tokens")
def tokens(context: PageContext) -> Screen:
    reader, window = context.reader, context.window([TOKENS_INDEX], SHOWN)
    now = context.now.timestamp()
    return Screen(
        "tokens.html",
        tokens=[show_token(reader, reader.need(TOKENS, id), now) for id in window.ids],
        older=window.older,
        names=sorted(reader.need(PEOPLE, id).name for id in reader.scan(PEOPLE_INDEX)),
        scopes=get_args(Right),
    )
