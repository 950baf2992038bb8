"""Files between a person's disk and the Host, for `send`, `chat` and `show`."""

from base64 import b64decode, b64encode
from pathlib import Path

from ..core.errors import Mistake
from .client import Json
from .output import count

# The Host enforces its own, lower limit. This one keeps a mistaken huge input out of memory.
MAX_INPUT_BYTES = 256 << 20
MAX_NAME_CHARACTERS = 60


def attachment(path: str) -> Json:
    """A file on the disk, as a message carries it."""
    from mimetypes import guess_type

    base = path.rpartition("/")[2].encode(errors="replace").decode()
    kind, packing = guess_type(f"/{base}")
    media_type = kind if kind and not packing else "application/octet-stream"
    return {"name": base, "media_type": media_type, "data": b64encode(read_input(path)).decode()}


def read_input(where: str | int) -> bytes:
    what = where if isinstance(where, str) else "standard input"
    try:
        with open(where, "rb", closefd=isinstance(where, str)) as file:
            raw = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise Mistake(f"cannot read {what}: {error.strerror}") from None
    if len(raw) > MAX_INPUT_BYTES:
        raise Mistake(f"{what} is over {MAX_INPUT_BYTES >> 20} MiB; put it in the bot's workspace")
    return raw


def save(file: Json, target: Path) -> str:
    """Write a new file at `target`, or in it if it is a folder, and say so."""
    if target.is_dir():
        target /= _plain_name(file["name"])
    data = b64decode(file["data"])
    try:
        with target.open("xb") as new:
            new.write(data)
    except FileExistsError:
        raise Mistake(f"{target} exists; give a new file's name") from None
    except OSError as error:
        raise Mistake(f"cannot write {target}: {error.strerror}") from None
    return f"Wrote {count(len(data), 'byte')} to {target}."


def _plain_name(name: str) -> str:
    """The sender chose the name, so it must not lead elsewhere, hide, or look like an option."""
    last = name.replace("\\", "/").rpartition("/")[2][-MAX_NAME_CHARACTERS:]
    return "".join(it if it.isalnum() or it in ".-" else "_" for it in last).lstrip(".-") or "file"
