"""What a Delivery carries. It is made from the journal each time, so the outbox has no copy."""

import json

from msgspec import Struct

from ..approvals.rows import APPROVALS, Approval
from ..conversations.facts import MessageSent
from ..kernel import ids
from ..kernel.reader import Reader
from ..sources.files import File, read_file
from .rows import DELIVERIES, Delivery, Form, Part
from .splitting import spans, units_in

BRIEF = "Something went wrong on my side, so an answer may be late or not come. My owner is told."


class Outgoing(Struct, frozen=True):
    """A file, or a text. `id` is the same at each attempt, for a service that can drop a copy."""

    id: str
    text: str = ""
    # The text is Markdown, and may begin inside a block of code.
    is_markdown: bool = False
    starts_in_code: bool = False
    file: File | None = None
    # If not empty, it needs Allow and Deny buttons, whose press must bring this back.
    buttons: str = ""


def message_in(reader: Reader, seq: int) -> MessageSent:
    fact = reader.record(seq).fact
    assert isinstance(fact, MessageSent)
    return fact


def parts_of(reader: Reader, message: int, form: Form, most_units: int) -> list[Part]:
    text = _whole_text(reader, message, form)
    if form != "approval":
        files = () if form == "brief" else message_in(reader, message).files
        slices = [Part(form, *span) for span in spans(text, most_units)]
        return slices + [Part("file", file=seq) for seq in files]
    if units_in(text) <= most_units:
        return [Part(form, 0, len(text))]
    return [Part("arguments"), Part(form, 0, text.index("\n"))]


def text_of(reader: Reader, delivery: Delivery) -> str:
    part = delivery.part
    return _whole_text(reader, delivery.message, part.form)[part.start : part.end]


def outgoing_of(reader: Reader, delivery: Delivery) -> Outgoing:
    id, part = ids.public(DELIVERIES.prefix, delivery.id), delivery.part
    message = message_in(reader, delivery.message)
    approval_id = ids.optional(ids.APPROVAL, message.approval)
    if part.form == "file":
        return Outgoing(id, file=read_file(reader, part.file))
    if part.form == "arguments":
        shown = _arguments(reader, message.approval).encode()
        return Outgoing(id, file=File(f"{approval_id}.json", "application/json", shown))
    whole = _whole_text(reader, delivery.message, part.form)
    if part.form == "approval":
        rest = "" if part.end == len(whole) else f" see the file {approval_id}.json above."
        return Outgoing(
            id,
            whole[: part.end] + rest,
            buttons=buttons_of(reader.need(APPROVALS, message.approval)),
        )
    fences = sum(map(is_fence, whole[: part.start].split("\n")))
    return Outgoing(id, whole[part.start : part.end], True, fences % 2 == 1)


def buttons_of(approval: Approval) -> str:
    """The buttons' value. It has the time, since after a restore an id may be used again."""
    return f"{ids.public(ids.APPROVAL, approval.id)}@{approval.asked_at:.3f}"


def is_fence(line: str) -> bool:
    """A line that opens or closes a block of code, and holds no more than a language's name."""
    return line.lstrip().startswith("```") and (line.strip()[3:] or "x").isalnum()


def is_forgotten(reader: Reader, delivery: Delivery) -> bool:
    seqs = delivery.message, delivery.part.file, message_in(reader, delivery.message).approval
    return any(reader.record(seq).erased for seq in seqs if seq)


def _whole_text(reader: Reader, seq: int, form: Form) -> str:
    message = message_in(reader, seq)
    match form:
        case "brief":
            return BRIEF
        case "copy":
            return f"In {message.conversation}: {reader.text(seq)}"
        case "approval":
            approval = reader.need(APPROVALS, message.approval)
            id = ids.public(ids.APPROVAL, approval.id)
            who = f"{ids.public(ids.ASSIGNMENT, approval.assignment)} of {approval.bot}"
            head = f"{id}: {who}, from {approval.conversation}, asks to run {approval.tool} with:"
            return f"{head}\n{_arguments(reader, approval.id)}"
    return reader.text(seq)


def _arguments(reader: Reader, approval: int) -> str:
    """As JSON in which no character is invisible, or reorders the others."""
    return "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in reader.text(approval))
