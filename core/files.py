"""Files that come with a Source or a message. They are kept in the journal, as text is."""

from msgspec import Struct, json

from .errors import Refusal
from .facts.sources import FileStored
from .view import FORGOTTEN, View
from .world import World

MAX_FILES = 10
IMAGE_TYPES = frozenset({"image/gif", "image/jpeg", "image/png", "image/webp"})


class File(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    media_type: str
    data: bytes


def store_files(world: World, files: tuple[File, ...], cause: int = 0) -> tuple[int, ...]:
    if len(files) > MAX_FILES:
        raise Refusal("too_large", f"at most {MAX_FILES} files can come together")
    return tuple(world.emit(FileStored(), json.encode(file).decode(), cause) for file in files)


def read_file(view: View, seq: int) -> File:
    record = view.record(seq)
    return (
        File(FORGOTTEN, "text/plain", b"") if record.erased else json.decode(record.text, type=File)
    )
