"""The Assignment actor: runs one Assignment's Turns, on its one transcript."""

from .runner import Runner


class Assignment(Runner):
    kept_transcripts = 1
