"""Files that come with a Source or a message. They are kept in the journal, as text is."""

from base64 import b64decode, b64encode
from collections.abc import Iterator

from msgspec import Struct, json

from ..errors import Refusal
from ..kernel import ids
from ..kernel.reader import FORGOTTEN, Reader
from ..kernel.record import Record
from ..kernel.world import World
from .facts import FileFilled, FileStored

MAX_FILES = 10
RECORDS_PER_FILE = 2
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


class Label(Struct, frozen=True):
    """A File without its bytes."""

    name: str
    media_type: str
    size_bytes: int
    is_image: bool


def base64_of(file: File) -> str:
    """Encode the file a piece at a time, so that a thread which does it lets others run."""
    data, step = memoryview(file.data), 3 << 18
    return "".join([b64encode(data[at : at + step]).decode() for at in range(0, len(data), step)])


def store_files(
    world: World, files: tuple[File, ...], cause: int = 0, encoded: tuple[str, ...] = ()
) -> tuple[int, ...]:
    """`encoded` is `base64_of` each file, if the caller has that."""
    if len(files) > MAX_FILES:
        raise Refusal("too_large", f"at most {MAX_FILES} files can come together")
    pairs = zip(files, encoded or map(base64_of, files), strict=True)
    return tuple(_store(world, file, text, cause) for file, text in pairs)


def _store(world: World, file: File, encoded: str, cause: int) -> int:
    label = json.encode((file.name, file.media_type)).decode()
    seq = world.emit(FileStored(len(file.data), file.is_image), label, cause)
    world.emit(FileFilled(), encoded, seq)
    return seq


def file_records(seq: int) -> range:
    return range(seq, seq + RECORDS_PER_FILE)


def records_without_bytes(reader: Reader, after: int, until: int) -> Iterator[Record]:
    """The records in order, for a reader that has no use for files, which are slow to read."""
    record = None
    for seq in range(after + 1, until + 1):
        if record and isinstance(record.fact, FileStored):
            record = Record(seq, record.at, record.seq, FileFilled())
        else:
            record = reader.record(seq)
        yield record


def read_label(reader: Reader, seq: int) -> Label:
    record = reader.record(seq)
    assert isinstance(record.fact, FileStored)
    if record.erased:
        return Label(FORGOTTEN, "text/plain", 0, False)
    name, media_type = json.decode(record.text)
    return Label(name, media_type, record.fact.size_bytes, record.fact.is_image)


def file_line(reader: Reader, seq: int) -> str:
    """How a model is told of a file."""
    file = read_label(reader, seq)
    about = f"{file.name[:100]}, {file.media_type[:100]}, {file.size_bytes} bytes"
    return f"\n[{ids.public(ids.FILE, seq)}: {about}]"


def read_base64(reader: Reader, seq: int) -> str:
    return reader.record(seq + 1).text


def read_file(reader: Reader, seq: int) -> File:
    label = read_label(reader, seq)
    return File(label.name, label.media_type, b64decode(read_base64(reader, seq)))
