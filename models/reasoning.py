"""Takes out the reasoning that a model writes in tags before its answer."""

import re

from .base import Draft

NAME = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning)"
# A tag that a lower-case word follows is the subject of a sentence.
OPENING = re.compile(rf"\s*(?:<({NAME})>|\[(THINK)\])(?! [a-z])")
UNDECIDED = re.compile(r"\s*(?:[<\[][\w:]{0,22}(?:[>\]] ?)?)?")
# Some templates write the opening tag themselves. A tag in a sentence has a space or quote first.
LONE_CLOSING = re.compile(rf"(?<![ `'\"(“\u2018*])</({NAME})>")


def _closing(opening: re.Match[str]) -> str:
    return f"</{opening[1]}>" if opening[1] else f"[/{opening[2]}]"


def lone_closing(text: str) -> int:
    """Where the answer starts, after reasoning that has only its closing tag; otherwise 0."""
    found = LONE_CLOSING.search(text) if "</" in text else None
    if not found:
        return 0
    before = text[: found.start()]
    is_quoted = before.count("`") % 2 or f"<{found[1]}>" in before
    return 0 if is_quoted else found.end()


def without_reasoning(text: str) -> str:
    while opening := OPENING.match(text):
        text = text[opening.end() :].partition(_closing(opening))[2].lstrip()
    start = lone_closing(text)
    return text[start:].lstrip() if start else text


class Drafter:
    """Passes on the pieces of an answer, and holds back those that may be reasoning.

    Reasoning with no opening tag looks like an answer until it ends, so `starts_inside` says
    that this model is known to write it.
    """

    def __init__(self, draft: Draft, starts_inside: bool) -> None:
        self._draft = draft
        self._held = ""
        self._closing = "</think>" if starts_inside else ""
        self._has_reasoned = self._is_passing = False

    def add(self, piece: str) -> None:
        if self._is_passing:
            self._draft(piece)
            return
        self._held += piece
        while True:
            if self._closing:
                _, closed, rest = self._held.partition(self._closing)
                if not closed:
                    self._held = self._held[-len(self._closing) :]
                    return
                self._held, self._closing, self._has_reasoned = rest, "", True
            if UNDECIDED.fullmatch(self._held):
                return
            if not (opening := OPENING.match(self._held)):
                break
            self._held, self._closing = self._held[opening.end() :], _closing(opening)
        self._is_passing = True
        self._draft(self._held.lstrip() if self._has_reasoned else self._held)

    def finish(self, text: str) -> None:
        if text and not self._is_passing:
            self._draft(text)
