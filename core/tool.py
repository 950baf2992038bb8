"""What the rules know of a tool: who is offered it, its arguments, and whether it may repeat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from msgspec import Meta, Struct

from .approvals.needs import Need
from .kernel.reader import Reader
from .kernel.vocabulary import Permission, Role
from .turns.rows import Turn

ORCHESTRATOR: frozenset[Role] = frozenset({"orchestrator"})
EVERY_ROLE: frozenset[Role] = frozenset(get_args(Role))
ASSIGNMENTS = EVERY_ROLE - ORCHESTRATOR
WRITERS = ASSIGNMENTS - {"reviewer"}

Text = Annotated[str, Meta(min_length=1)]


class Nothing(Struct):
    pass


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A result is anything that encodes as a JSON object; to fail, a tool raises Refusal."""

    name: str
    description: str
    # A msgspec Struct, which also gives the schema; or `dict`, beside a schema from elsewhere.
    arguments: type[Any]
    schema: dict[str, Any] | None = None
    roles: frozenset[Role] = ASSIGNMENTS
    default: Permission = "ask"
    # Whether it needs no approval after an outsider's text (rule 29, untrusted input).
    exempt: bool = False
    # Whether a call that a crash interrupted can simply run again (rule 20, resuming a Turn).
    safe_to_repeat: bool = False
    # Whether it runs outside the Host, but its result only says that it worked. The model need not
    # read that before the step's reply is sent (rule 10, the reply).
    only_confirms: bool = False
    # What a call needs, such as a command and some hosts, and whether a rule allows each. It is
    # given the journal, the Turn and the arguments, and must change nothing, since it may be called
    # often and ahead of the call. A Refusal from it is the call's result, and no one is asked.
    needs: Callable[[Reader, Turn, Any], Iterable[Need]] | None = None
    # Whether each call takes its own approval, which no `allow`, rule or grant can replace.
    always_asks: bool = False
    # For a tool that shows text from outside, after which standing grants lapse (rule 29). Given
    # the arguments, it names the host or service whose text that is. It gives "" if that may be
    # any host, and None if this call reaches none.
    web_host: Callable[[Any], str | None] | None = None
    # For the Orchestrator: what it can do and when it asks, if its name and permission do not say.
    abilities: str = ""
