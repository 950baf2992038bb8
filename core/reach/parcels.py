"""What a Delivery carries. It is made from the journal each time, so the outbox has no copy."""

import json

from msgspec import Struct

from .. import ids
from ..facts.sources import MessageSent
from ..files import File, read_file
from ..rows import Approval
from ..tables import APPROVALS
from ..view import View
from .deliveries import DELIVERIES, Delivery, Form, Part
from .splitting import spans, units_in

BRIEF = "Something went wrong on my side, so an answer may be late or not come. My owner is told."


class Parcel(Struct, frozen=True):
    """A file, or a text. `id` is the same at each attempt, for a service that can drop a copy."""

    id: str
    text: str = ""
    # The text is Markdown, and may begin inside a block of code.
    is_markdown: bool = False
    starts_in_code: bool = False
    file: File | None = None
    # If not empty, it needs Allow and Deny buttons, whose press must bring this back.
    buttons: str = ""


def message_in(view: View, seq: int) -> MessageSent:
    fact = view.record(seq).fact
    assert isinstance(fact, MessageSent)
    return fact


def parts_of(view: View, message: int, form: Form, most_units: int) -> list[Part]:
    text = _whole_text(view, message, form)
    if form != "approval":
        files = () if form == "brief" else message_in(view, message).files
        slices = [Part(form, *span) for span in spans(text, most_units)]
        return slices + [Part("file", file=seq) for seq in files]
    if units_in(text) <= most_units:
        return [Part(form, 0, len(text))]
    return [Part("arguments"), Part(form, 0, text.index("\n"))]


def text_of(view: View, delivery: Delivery) -> str:
    part = delivery.part
    return _whole_text(view, delivery.message, part.form)[part.start : part.end]


def parcel_of(view: View, delivery: Delivery) -> Parcel:
    id, part = ids.public(DELIVERIES.prefix, delivery.id), delivery.part
    message = message_in(view, delivery.message)
    approval_id = ids.optional(ids.APPROVAL, message.approval)
    if part.form == "file":
        return Parcel(id, file=read_file(view, part.file))
    if part.form == "arguments":
        shown = _arguments(view, message.approval).encode()
        return Parcel(id, file=File(f"{approval_id}.json", "application/json", shown))
    whole = _whole_text(view, delivery.message, part.form)
    if part.form == "approval":
        rest = "" if part.end == len(whole) else f" see the file {approval_id}.json above."
        return Parcel(
            id, whole[: part.end] + rest, buttons=buttons_of(view.need(APPROVALS, message.approval))
        )
    fences = sum(map(is_fence, whole[: part.start].split("\n")))
    return Parcel(id, whole[part.start : part.end], True, fences % 2 == 1)


def buttons_of(approval: Approval) -> str:
    """With its time: after a restore, an old button's id could be that of another call."""
    return f"{ids.public(ids.APPROVAL, approval.id)}@{approval.asked_at:.3f}"


def is_fence(line: str) -> bool:
    """A line that opens or closes a block of code, and holds no more than a language's name."""
    return line.lstrip().startswith("```") and (line.strip()[3:] or "x").isalnum()


def is_forgotten(view: View, delivery: Delivery) -> bool:
    seqs = delivery.message, delivery.part.file, message_in(view, delivery.message).approval
    return any(view.record(seq).erased for seq in seqs if seq)


def _whole_text(view: View, seq: int, form: Form) -> str:
    message = message_in(view, seq)
    match form:
        case "brief":
            return BRIEF
        case "copy":
            return f"In {message.conversation}: {view.text(seq)}"
        case "approval":
            approval = view.need(APPROVALS, message.approval)
            id = ids.public(ids.APPROVAL, approval.id)
            who = f"{ids.public(ids.ASSIGNMENT, approval.assignment)} of {approval.bot}"
            head = f"{id}: {who}, from {approval.conversation}, asks to run {approval.tool} with:"
            return f"{head}\n{_arguments(view, approval.id)}"
    return view.text(seq)


def _arguments(view: View, approval: int) -> str:
    """As JSON in which no character is invisible, or reorders the others."""
    return "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in view.text(approval))
