"""Ticket rule 4: creating, renaming and deleting tags."""

import unicodedata

from ..errors import Refusal
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.world import World
from ..settings.setup import digest_of
from .facts import TagDeleted, TagNamed
from .operation import TicketOperation
from .rows import TAG_NAMES, TAGS, Tag
from .validation import compare, one_line
from .views import TagView, show_tag
from .vocabulary import TAG

MAX_NAME_CHARACTERS = 64


def _digest(name: str) -> str:
    plain = unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
    return digest_of(plain.encode(errors="replace"))


def _is_id(text: str) -> bool:
    return text.startswith(f"{TAG}_") and text[len(TAG) + 1 :].isdecimal()


def tag_named(reader: Reader, name: str) -> Tag | None:
    pointer = reader.get(TAG_NAMES, _digest(name))
    return reader.need(TAGS, pointer.to) if pointer and pointer.to else None


def find_tag(reader: Reader, id_or_name: str) -> Tag:
    tag = reader.find(TAGS, id_or_name) if _is_id(id_or_name) else tag_named(reader, id_or_name)
    if tag is None or tag.deleted:
        raise Refusal("not_found", f"there is no tag {id_or_name[:80]!r}; create it first")
    return tag


def _name(world: World, id: int, given: str, by: Caller) -> TagView:
    name = one_line("a tag's name", given, MAX_NAME_CHARACTERS)
    if "," in name or _is_id(name):
        raise Refusal("invalid", "a tag's name can neither hold a comma nor look like an id")
    if (twin := tag_named(world, name)) and twin.id != id:
        raise Refusal("conflict", f"a tag is already named {name!r}", show_tag(world, twin))
    seq = world.emit(TagNamed(id, by, _digest(name)), name, by.turn)
    return show_tag(world, world.need(TAGS, id or seq))


def _as_seen(world: World, id: str, expected_version: int) -> Tag:
    tag = find_tag(world, id)
    compare(id, tag.version, expected_version, lambda: show_tag(world, tag))
    return tag


class CreateTag(TicketOperation, frozen=True):
    """Create a tag."""

    name: str

    def carry_out(self, world: World) -> TagView:
        return _name(world, 0, self.name, self.by)


class RenameTag(TicketOperation, frozen=True):
    """Rename a tag. No ticket changes."""

    id: str
    name: str
    expected_version: int

    def carry_out(self, world: World) -> TagView:
        return _name(world, _as_seen(world, self.id, self.expected_version).id, self.name, self.by)


class DeleteTag(TicketOperation, frozen=True):
    """Delete a tag. No ticket shows it afterwards.

    No ticket changes its version.
    """

    id: str
    expected_version: int

    def carry_out(self, world: World) -> TagView:
        tag = _as_seen(world, self.id, self.expected_version)
        world.emit(TagDeleted(tag.id, self.by), cause=self.by.turn)
        return show_tag(world, world.need(TAGS, tag.id))
