"""A World on which one bot's waking can be played again. It keeps only what is still open."""

from msgspec import Struct
from msgspec.structs import replace

from ...core.kernel.record import Commit, Fact, Record
from ...core.kernel.row import Key, R
from ...core.kernel.table import Table
from ...core.kernel.vocabulary import Role, SourceState
from ...core.kernel.world import World
from ...core.prompt import Prompt
from ...core.settings.home import Home
from ...core.settings.setup import Kit
from ...core.sources.rows import Source
from ...core.sources.tables import SOURCES
from ...core.subjects import REGISTRY
from ...core.transcripts.facts import ModelCalled
from ...core.transcripts.unshown import UNSHOWN
from ...core.turns.rows import Turn
from ...store.memory import MemoryDisk

_NO_KIT = Kit.of(Prompt(""), {})


class _NoTools(Struct, frozen=True):
    home: Home

    def kit(self, bot: str, role: Role) -> Kit:
        return _NO_KIT

    def is_ready(self, bot: str) -> bool:
        return True


class _Scratch(MemoryDisk):
    def append(self, commit: Commit) -> None:
        for write in commit.writes:
            table, key, row = write.table, write.key, write.new
            is_over = isinstance(row, Turn) and not row.is_live
            if is_over or (isinstance(row, Source) and row.state in ("handled", "dismissed")):
                self.rows[table].pop(key, None)
            else:
                self.rows[table][key] = row


class ScratchWorld(World):
    def __init__(self, home: Home, bot: str, scratch: _Scratch | None = None) -> None:
        self._scratch = scratch or _Scratch()
        self.bot = bot
        super().__init__(self._scratch, REGISTRY, _NoTools(home), 0)

    def emit(self, fact: Fact, text: str = "", cause: int = 0) -> int:
        """Runs no reactions, since the journal already has the Facts that they emitted."""
        self.apply(Record(self.seq + 1, self.now, cause, fact))
        return self.seq

    def get(self, table: Table[R], key: Key) -> R | None:
        """Always tries the disk, since these rows' ids are the journal's and not this disk's."""
        if table is UNSHOWN:
            # It keeps no messages, and they wake no one.
            return None
        row: R | None = self.memory[table].get(key)
        return row or self.disk.get(table, key)

    def sweep(self) -> None:
        self._scratch.append(self.cut())
        self.synced(self.seq)
        self.touched.clear()

    def restarted(self) -> "ScratchWorld":
        """A new World with the same rows and nothing else, as a Host has after a start."""
        self.sweep()
        world = ScratchWorld(self.setup.home, self.bot, self._scratch)
        world.seq, world.now = self.seq, self.now
        return world

    def among(self, ids: tuple[int, ...], *states: SourceState) -> tuple[int, ...]:
        return tuple(id for id in ids if (it := self.get(SOURCES, id)) and it.state in states)

    def charge(self, call: ModelCalled, turn: Turn, at: float | None = None) -> None:
        """Count a call against the budgets, and change no Turn."""
        call.charge(self, at or self.now, replace(turn, id=0, assignment=-1, ended_at=0))
