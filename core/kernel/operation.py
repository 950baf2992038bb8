"""Operations, which are the Changes that have a caller, and the one function that performs them."""

from typing import Any, final

from msgspec import Raw, Struct, json, structs

from ..errors import Refusal
from ..settings.setup import digest_of
from .caller import Caller
from .idempotency import KEYS, KeyUsed, ids_in
from .record import Record
from .world import Change, World


class Later(Struct, frozen=True):
    """The answer of an operation that takes many commits. Its caller is given only the outcome."""

    def outcome(self, world: World) -> object | None:
        """None until there is one. It is asked after each commit."""
        raise NotImplementedError


class Operation(Change, frozen=True, kw_only=True):
    """Something that a person, a program or a bot may ask for.

    A subclass declares it once: its fields are its arguments, their types validate what the API
    and the console receive, and its docstring describes it. Its subject lists it in `operations`.
    """

    by: Caller

    def carry_out(self, world: World) -> object:
        """Emit the Facts, and give the answer. Only `perform` calls this."""
        raise NotImplementedError

    @final
    def decide(self, world: World) -> Any:
        return perform(world, self)

    def keyed_input(self) -> dict[str, object]:
        """The input that an idempotency key is tied to.

        Journals keep a digest of the class's name and of this, in this order. So when a released
        operation's fields change, it overrides this to give what it gave before for the same input.
        """
        return structs.asdict(self) | {"by": self.by.name}

    def fingerprint(self) -> bytes:
        # The fields keep their order, while any set or dict within one is sorted.
        fields = {
            name: Raw(json.encode(value, order="deterministic"))
            for name, value in self.keyed_input().items()
        }
        return json.encode((type(self).__name__, fields))

    def input_digest(self) -> str:
        return digest_of(self.fingerprint())

    def remember(self, answer: object) -> str:
        """What to keep under an idempotency key, for `recall`."""
        return json.encode(answer).decode()

    def recall(self, world: World, kept: Record) -> object:
        if kept.erased:
            raise Refusal("conflict", "this was done before, and its answer has been forgotten")
        return json.decode(kept.text)


def perform(world: World, operation: Operation, key: str = "") -> Any:
    """Carry out an operation and give its answer. Every way in ends here, the model's tools too."""
    if type(operation) not in world.registry.operations:
        raise TypeError(f"no subject lists {type(operation).__name__} in its `operations`")
    if operation.by.holder:
        for authorize in world.registry.authorize:
            authorize(world, operation)
    return _once(world, operation, key) if key else operation.carry_out(world)


def _once(world: World, operation: Operation, key: str) -> object:
    """Gives the first answer for the same key and input (rule 1, idempotency)."""
    name, input_digest = digest_of(key.encode()), operation.input_digest()
    if used := world.get(KEYS, name):
        if used.input_digest != input_digest:
            raise Refusal("key_reused", "this idempotency key was used with other input")
        return operation.recall(world, world.record(used.seq))
    first = world.seq + 1
    answer = operation.carry_out(world)
    cause = first if first <= world.seq else 0
    kept = operation.remember(answer)
    shows = tuple(sorted(id for id in ids_in(kept) if id <= world.seq)) if kept else ()
    world.emit(KeyUsed(name, input_digest, bool(kept), shows), kept, cause)
    return answer
