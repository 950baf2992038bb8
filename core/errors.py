"""The errors that the product explains to people, programs and models."""

from typing import Literal

Code = Literal[
    "invalid",
    "unauthorized",
    "forbidden",
    "not_found",
    "stale",
    "key_reused",
    "conflict",
    "too_large",
    "overloaded",
    "unavailable",
]


class Mistake(Exception):
    """Something that a person can put right. The message names the cause and the fix."""


class Refusal(Mistake):
    """A change or a tool call that was not accepted. Nothing of it is written."""

    def __init__(self, code: Code, message: str, current: object = None) -> None:
        super().__init__(message)
        self.code: Code = code
        self.current = current


class Damage(Mistake):
    """The journal does not hold what was written to it."""

    def __init__(self, where: str, what: str) -> None:
        super().__init__(
            f"the journal is damaged at {where}: {what}. Run `wakeful journal verify`."
        )
        self.where = where
        self.what = what


def how_to_install(extra: str) -> str:
    """An index may hold a stranger's package of our name, so it must run where Wakeful is."""
    wanted = f"install 'wakeful[{extra}]'"
    return f"run `pipx runpip wakeful {wanted}`, or `pip {wanted}` in Wakeful's own environment"


def not_set(variable: str) -> str:
    """The file comes first, since a Host that runs as a service does not see an `export`."""
    return (
        f"{variable} is not set; add the line `{variable}=...` to data/environment in the home, "
        "or export it, and restart the Host"
    )
