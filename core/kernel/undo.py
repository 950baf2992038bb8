"""Rolling back what the rules keep in memory only, such as flights and backoffs."""

from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_set, _pop = dict.__setitem__, dict.pop


class Undo:
    """How to take back each change to memory since the last commit."""

    def __init__(self) -> None:
        # Each is a function, and then its arguments.
        self.steps: list[tuple[Any, ...]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        self.steps.append((setattr, owner, name, getattr(owner, name)))
        setattr(owner, name, value)

    def back_to(self, length: int) -> None:
        while len(self.steps) > length:
            step, *arguments = self.steps.pop()
            step(*arguments)


class Undoable:
    """An object whose attributes a rollback restores. Replace a value, and never change it."""

    def __init__(self, undo: Undo) -> None:
        self._undo = undo

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, name):
            self._undo.steps.append((object.__setattr__, self, name, getattr(self, name)))
        object.__setattr__(self, name, value)


class UndoDict(dict[K, V], Generic[K, V]):
    """A dict whose entries a rollback restores. Change it with these methods only."""

    def __init__(self, undo: Undo) -> None:
        self._steps = undo.steps

    def __setitem__(self, key: K, value: V) -> None:
        self._steps.append((_set, self, key, self[key]) if key in self else (_pop, self, key))
        _set(self, key, value)

    def __delitem__(self, key: K) -> None:
        self._steps.append((_set, self, key, _pop(self, key)))

    def pop(self, key: K, *default: Any) -> Any:
        if key in self:
            self._steps.append((_set, self, key, self[key]))
        return _pop(self, key, *default)

    def setdefault(self, key: K, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def clear(self) -> None:
        for key in list(self):
            del self[key]
