"""What a Delivery carries. It is made from the journal each time, so the outbox has no copy."""

from msgspec import Struct, field, json

from ..approvals.rows import APPROVALS, Approval
from ..approvals.views import asked_together, offers_of
from ..conversations.facts import MessageSent
from ..kernel import ids
from ..kernel.reader import Reader
from ..proposals.facts import is_proposal
from ..proposals.wording import readable
from ..sources.files import File, read_file
from ..visible_text import visible
from .rows import DELIVERIES, Delivery, Form, Part
from .splitting import block_at, lead_in, spans, units_in

BUTTONS = {"allow": "Allow", "deny": "Deny"}
GRANT_BUTTONS = {"assignment": "For this Assignment", "always": "Always"}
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
    # Each button's decision and label. Any after the first two give a grant.
    labels: dict[str, str] = field(default_factory=BUTTONS.copy)
    # The fence, or the table's headings, that the text goes on from. Parse it with this in front.
    lead_in: str = ""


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
    is_plain = message.approval and is_proposal(reader, message.approval)
    suffix, kind = ("txt", "text/plain") if is_plain else ("json", "application/json")
    name = f"{approval_id}.{suffix}"
    if part.form == "arguments":
        shown = _arguments(reader, _asked_in(reader, message)).encode()
        return Outgoing(id, file=File(name, kind, shown))
    whole = _whole_text(reader, delivery.message, part.form)
    if part.form == "approval":
        rest = "" if part.end == len(whole) else f" see the file {name} above."
        asked = _asked_in(reader, message)
        labels = {key: label + " all" * (len(asked) > 1) for key, label in BUTTONS.items()}
        # A grant has a button only where the text says what it covers.
        if not rest and any(it.offer for it in asked):
            labels |= GRANT_BUTTONS
        return Outgoing(id, whole[: part.end] + rest, buttons=buttons_of(asked[0]), labels=labels)
    block = block_at(whole, part.start)
    return Outgoing(
        id,
        whole[part.start : part.end],
        is_markdown=True,
        starts_in_code=bool(block and block.is_code),
        lead_in=lead_in(whole, part.start),
    )


def buttons_of(approval: Approval) -> str:
    """The buttons' value. It has the time, since after a restore an id may be used again."""
    return f"{ids.public(ids.APPROVAL, approval.id)}@{approval.asked_at:.3f}"


def is_forgotten(reader: Reader, delivery: Delivery) -> bool:
    seqs = [delivery.message, delivery.part.file]
    for approval in _asked_in(reader, message_in(reader, delivery.message)):
        seqs += approval.id, approval.offer
    return any(reader.record(seq).erased for seq in seqs if seq)


def is_decided(reader: Reader, delivery: Delivery) -> bool:
    """Whether it asks for approvals of which none waits any more."""
    asked = _asked_in(reader, message_in(reader, delivery.message))
    return bool(asked) and all(it.state != "pending" for it in asked)


def _asked_in(reader: Reader, message: MessageSent) -> list[Approval]:
    if not message.approval:
        return []
    return asked_together(reader, reader.need(APPROVALS, message.approval))


def _whole_text(reader: Reader, seq: int, form: Form) -> str:
    message = message_in(reader, seq)
    match form:
        case "brief":
            return BRIEF
        case "copy":
            return f"In {message.conversation}: {reader.text(seq)}"
        case "approval":
            return _question(reader, _asked_in(reader, message))
    return reader.text(seq)


def _question(reader: Reader, asked: list[Approval]) -> str:
    """Word an approval. Its first line is sent alone when the arguments go as a file."""
    first = asked[0]
    if is_proposal(reader, first.id):
        head = f"{ids.public(ids.APPROVAL, first.id)}: {first.bot}, in {first.conversation},"
        return f"{head} proposes:\n{_arguments(reader, asked)}"
    who = f"{ids.public(ids.ASSIGNMENT, first.assignment)} of {first.bot}"
    who += f", from {first.conversation},"
    if len(asked) == 1:
        head = f"{ids.public(ids.APPROVAL, first.id)}: {who} asks to run {first.tool} with:"
        return f"{head}\n{_details(reader, first)}"
    calls = (
        f"{ids.public(ids.APPROVAL, it.id)}: {it.tool} with:\n{_details(reader, it)}"
        for it in asked
    )
    end = "A button answers all that still wait. An owner can answer one: /allow ID or /deny ID."
    return "\n\n".join([f"{who} asks to run {len(asked)} calls:", *calls, end])


def _details(reader: Reader, approval: Approval) -> str:
    offers = offers_of(reader, approval)
    lines = [f"“{GRANT_BUTTONS[scope]}” covers {covers}." for scope, covers in offers.items()]
    if len(set(offers.values())) == 1:
        lines = [f"A grant covers {offers['always']}."]
    return "\n".join([_arguments(reader, [approval]), *lines])


def _arguments(reader: Reader, asked: list[Approval]) -> str:
    """As JSON, or a proposal's lines, with no character that is invisible or reorders others."""
    if is_proposal(reader, asked[0].id):
        return readable(json.decode(reader.record(asked[0].id).text or "{}"))
    if len(asked) == 1:
        return visible(reader.text(asked[0].id))
    calls = (
        f'"{ids.public(ids.APPROVAL, it.id)}": {{"{it.tool}": {visible(reader.text(it.id))}}}'
        for it in asked
    )
    return "{\n" + ",\n".join(calls) + "\n}"
