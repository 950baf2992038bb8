"""Files that come with a Source or a message. They are kept in the journal, as text is."""

from msgspec import Struct, json

from .errors import Refusal
from .facts.sources import FileStored
from .view import FORGOTTEN, View
from .world import World

MAX_FILES = 10
MAX_IMAGE_BYTES = 3_750_000
SIGNATURES = {
    "image/gif": b"GIF8",
    "image/jpeg": b"\xff\xd8\xff",
    "image/png": b"\x89PNG",
    "image/webp": b"RIFF",
}


class File(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    media_type: str
    data: bytes

    @property
    def is_image(self) -> bool:
        """Whether a model can be shown it. Providers refuse a whole request over one bad image."""
        signature = SIGNATURES.get(self.media_type)
        return (
            bool(signature and self.data.startswith(signature))
            and len(self.data) <= MAX_IMAGE_BYTES
        )


def store_files(world: World, files: tuple[File, ...], cause: int = 0) -> tuple[int, ...]:
    if len(files) > MAX_FILES:
        raise Refusal("too_large", f"at most {MAX_FILES} files can come together")
    return tuple(world.emit(FileStored(), json.encode(file).decode(), cause) for file in files)


def read_file(view: View, seq: int) -> File:
    record = view.record(seq)
    return (
        File(FORGOTTEN, "text/plain", b"") if record.erased else json.decode(record.text, type=File)
    )
