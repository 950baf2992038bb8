"""What a mail becomes: a listed person's message, or an outside event if the mailbox is watched."""

from msgspec import json

from ....core.channels.mailbox import Mailbox
from ....core.sources.files import File
from ..base import Attachment, Incoming, Quote, Said
from .body import MailBody
from .dmarc import why_unproved
from .headers import Head, digest, words
from .quotes import FORWARDED, without_repeats
from .threads import heading_of, thread_of

MAX_RECIPIENTS = 50
MAX_SENDER_BYTES = 120
UNVERIFIED = "unverified"
NEVER_ANSWERED = {"bounce": "a bounce", "list": "from a list", "automatic": "automatic"}


def why_left_out(head: Head, mailbox: Mailbox, is_listed: bool) -> str:
    """Why a mail is not heard even if its sender is listed, or empty."""
    own = mailbox.address, *mailbox.aliases
    if head.flaw:
        return head.flaw
    if head.kind != "personal":
        return f"it is {NEVER_ANSWERED[head.kind]}, and such mail is never answered"
    if head.sender in own:
        return "it is from the mailbox's own address"
    if not is_listed:
        return ""
    if why := why_unproved(head, mailbox):
        return why
    # Whoever has had a mail from an owner can send it on, and its signature still passes.
    if not any(it in own or _without_tag(it) in own for it in head.recipients):
        return "neither `address` nor one of `aliases` is in its `To` or `Cc`"
    return ""


def _without_tag(address: str) -> str:
    local, _, domain = address.partition("@")
    return f"{local.partition('+')[0]}@{domain}"


def id_of(head: Head, raw: bytes) -> str:
    """The body is part of it, so that no mail can shut another out by taking its `Message-ID`."""
    return digest(head.identity, raw.partition(b"\r\n\r\n")[2])


def message_of(id: str, head: Head, body: MailBody, earlier: list[Said]) -> Incoming:
    text, has_others, quotation = without_repeats(body.text, earlier)
    # A reply keeps the subject of a forward, but not always the forwarded words.
    subject = "" if head.subject.lower().startswith("re:") else head.subject
    is_forward = bool(FORWARDED.search(subject) or head.get("resent-from"))
    lines = [heading_of(head), "", text, *(f"[{note}]" for note in body.notes)]
    return Incoming(
        id=id,
        chat=head.sender,
        sender=head.sender,
        thread=thread_of(head),
        text="\n".join(lines).rstrip("\n"),
        forwarded=has_others or is_forward or body.has_attached_mail,
        attachments=tuple(map(_attachment, body.files)),
        quotes=(Quote(relation="Quoted or forwarded", text=quotation),) if quotation else (),
    )


def event_of(id: str, head: Head, body: MailBody, mailbox: Mailbox) -> Incoming:
    fits = head.sender.isprintable() and len(head.sender.encode()) <= MAX_SENDER_BYTES
    is_proved = fits and not why_unproved(head, mailbox)
    flaws = [f"This mail is malformed: {head.flaw}"] if head.flaw else []
    payload = {
        "from": head.sender,
        "name": head.sender_name,
        "verified": is_proved,
        "to": head.recipients[:MAX_RECIPIENTS],
        "subject": head.subject,
        "list": words(head.get("list-id")),
        "files": [file.name for file in body.files],
        "notes": [*flaws, *body.notes],
        "text": body.text,
    }
    # Policy would take a JSON file for the payload, and so believe what the sender put in it.
    files = (
        File(it.name, "text/plain", it.data) if it.media_type == "application/json" else it
        for it in body.files
    )
    return Incoming(
        # A forged copy that comes first must not shut out the real mail.
        id=id if is_proved else f"{UNVERIFIED}-{id}",
        chat="",
        sender=head.sender if is_proved else UNVERIFIED,
        topic=f"mail.{'unreadable' if flaws or body.is_unreadable else head.kind}",
        text=json.encode(payload).decode(),
        attachments=tuple(map(_attachment, files)),
    )


def _attachment(file: File) -> Attachment:
    async def fetch() -> bytes:
        return file.data

    return Attachment(file.name, file.media_type, len(file.data), fetch)
