"""Rolling back what the rules keep in memory only, such as flights and backoffs."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct, structs

K = TypeVar("K")
V = TypeVar("V")

_CONTAINERS = dict, list, set


class Undo:
    """How to take back each change to memory since the last commit."""

    def __init__(self) -> None:
        self.steps: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def save(self, value: object) -> None:
        """Call it before changing an object's fields, or the containers that they hold."""
        fields = structs.asdict(value) if isinstance(value, Struct) else vars(value).copy()
        for name, field in fields.items():
            if type(field) in _CONTAINERS:
                fields[name] = field.copy()
        self.steps.append((_restore, (value, fields)))

    def set(self, owner: object, name: str, value: object) -> None:
        self.steps.append((setattr, (owner, name, getattr(owner, name))))
        setattr(owner, name, value)

    def back_to(self, length: int) -> None:
        while len(self.steps) > length:
            step, arguments = self.steps.pop()
            step(*arguments)


def _restore(value: object, fields: dict[str, object]) -> None:
    for name, field in fields.items():
        setattr(value, name, field)


class UndoDict(dict[K, V], Generic[K, V]):
    """A dict whose entries a rollback restores. Change it with these methods only."""

    def __init__(self, undo: Undo) -> None:
        self._undo = undo

    def _note(self, key: K) -> None:
        if key in self:
            self._undo.steps.append((dict.__setitem__, (self, key, dict.__getitem__(self, key))))
        else:
            self._undo.steps.append((dict.pop, (self, key, None)))

    def __setitem__(self, key: K, value: V) -> None:
        self._note(key)
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: K) -> None:
        self._note(key)
        dict.__delitem__(self, key)

    def pop(self, key: K, *default: Any) -> Any:
        if key in self:
            self._note(key)
        return dict.pop(self, key, *default)

    def setdefault(self, key: K, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def clear(self) -> None:
        for key in list(self):
            del self[key]


class UndoObjects(UndoDict[K, V]):
    """It also saves each value that `[]` or `get` hands out, since rules change those in place."""

    def __init__(self, undo: Undo, make: Callable[[], V] | None = None) -> None:
        super().__init__(undo)
        self._make = make

    def __missing__(self, key: K) -> V:
        if self._make is None:
            raise KeyError(key)
        made = self[key] = self._make()
        return made

    def __getitem__(self, key: K) -> V:
        value = dict.__getitem__(self, key)
        self._undo.save(value)
        return value

    def get(self, key: K, default: Any = None) -> Any:
        if key not in self:
            return default
        return self[key]

    def pop(self, key: K, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)
