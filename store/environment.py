"""Opening an LMDB file, and what its errors mean to a person."""

import errno
import os
import resource
import tempfile
from pathlib import Path

import lmdb

from ..core.errors import Damage, Mistake
from .free_space import RESERVE_BYTES
from .snapshot import Trees

DATA_FILE = "data.mdb"
LOCK_FILE = "lock.mdb"
# Address space, not disk: growing the map later would end open transactions.
MAP_BYTES = 1 << 40
MIN_MAP_BYTES = 16 << 20
MAX_READERS = 4096

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DAMAGE = (
    lmdb.BadTxnError,
    lmdb.CorruptedError,
    lmdb.CursorFullError,
    lmdb.IncompatibleError,
    lmdb.InvalidError,
    lmdb.NotFoundError,
    lmdb.PageNotFoundError,
    lmdb.VersionMismatchError,
)
_NO_ADDRESS_SPACE = (
    "the journal does not fit in the address space that this process may use."
    " Raise the limit (`ulimit -v`, or LimitAS= under systemd), and run it again."
)


def open_environment(
    path: Path, writable: bool, is_draft: bool = False, reads_all: bool = False
) -> lmdb.Environment:
    """`path` is the journal's folder, or a draft's file, which has no lock and no syncs."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    # Take a quarter of the limit, since `verify` maps two files and the program needs the rest.
    map_bytes = MAP_BYTES if limit == resource.RLIM_INFINITY else min(MAP_BYTES, limit // 4)
    while map_bytes >= MIN_MAP_BYTES:
        try:
            return lmdb.open(
                str(path),
                map_size=map_bytes,
                readonly=not writable,
                subdir=not is_draft,
                lock=not is_draft,
                sync=not is_draft,
                mode=0o600,
                max_readers=MAX_READERS,
                max_dbs=len(Trees._fields),
                readahead=reads_all,
                lib_version=0,
            )
        except lmdb.MemoryError:
            map_bytes //= 2
        except lmdb.Error as error:
            raise explained(error, "opened") from None
    raise Mistake(_NO_ADDRESS_SPACE)


def explained(error: lmdb.Error, done: str) -> Mistake:
    if isinstance(error, _DAMAGE):
        return Damage(DATA_FILE, str(error))
    if isinstance(error, lmdb.MapFullError | lmdb.MapResizedError):
        return Mistake(_NO_ADDRESS_SPACE)
    return Mistake(f"the journal cannot be {done}: {error}")


def is_for_lack_of_room(error: lmdb.Error, file: Path) -> bool:
    if any(os.strerror(code) in str(error) for code in _NO_ROOM):
        return True
    # LMDB says EIO for a write that was cut short, and so does a failing disk.
    return os.strerror(errno.EIO) in str(error) and not _could_grow(file)


def _could_grow(file: Path) -> bool:
    """Probes with a temporary file, which meets the same disk, quota and size limit."""
    try:
        with tempfile.TemporaryFile(dir=file.parent) as probe:
            written = os.pwrite(probe.fileno(), bytes(RESERVE_BYTES), file.stat().st_size)
    except OSError as error:
        return error.errno not in _NO_ROOM
    return written == RESERVE_BYTES
