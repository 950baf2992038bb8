"""Which Conversation a mail belongs to, and the mail that answers it.

A Conversation is one sender's part of one thread, so no header leads into someone else's. A reply
needs the subject and id of the mail that it answers. They are read back from the start of that
Source's text, so they are forgotten with it.
"""

import re
from collections.abc import Sequence
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate

from markdown_it import MarkdownIt

from ..base import Outgoing, Said
from .headers import Head, digest, one_line

THREAD_CHARACTERS = 12
MAX_NEW_SUBJECT_CHARACTERS = 70
NOT_BY_MAIL = "Approvals are never decided by mail. Use the console, or `wakeful approvals`."

_OUR_ID = re.compile(rf"<wakeful\.([0-9a-f]{{{THREAD_CHARACTERS}}}|)-[0-9a-f]{{32}}@")
_HEADING = re.compile(r"Subject: (.*)\nMessage-ID: (<[!-~]+>)?")
# Every server takes seven bits. An id must stay whole on its line, however long it is.
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")
# A model's text can hold no markup, load no image, and hide no link's address.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "reference"])


def thread_of(head: Head) -> str:
    """Our own ids name their thread, which is empty for mail that the bot began."""
    for id in reversed(head.ancestors):
        if ours := _OUR_ID.match(id):
            return ours[1]
    root = next(iter(head.ancestors), head.message_id or head.identity)
    return digest(root)[:THREAD_CHARACTERS]


def heading_of(head: Head) -> str:
    return f"Subject: {head.subject}\nMessage-ID: {head.message_id}"


def compose(
    sender: str, recipient: str, thread: str, outgoing: Outgoing, earlier: Sequence[Said]
) -> bytes:
    mail, file = EmailMessage(_POLICY), outgoing.file
    text = f"{outgoing.text}\n\n{NOT_BY_MAIL}" if outgoing.buttons else outgoing.text
    # What the bot says outside a thread, such as a reminder, answers no mail.
    heard = [
        it for said in earlier if thread and said.is_heard if (it := _HEADING.match(said.text))
    ]
    mail["From"], mail["To"], mail["Date"] = sender, recipient, formatdate(usegmt=True)
    if heard:
        subject = heard[-1][1]
        subject = subject if subject.lower().startswith("re:") else f"Re: {subject}"
    else:
        subject = file.name if file else text.strip().partition("\n")[0].lstrip("# ")
        subject = subject[:MAX_NEW_SUBJECT_CHARACTERS]
    mail["Subject"] = _inert(subject)
    unique = digest(recipient, outgoing.id, text, file.data if file else b"")
    mail.set_raw("Message-ID", f"<wakeful.{thread}-{unique}@{sender.partition('@')[2]}>")
    if ids := [it[2] for it in heard if it[2]]:
        mail.set_raw("In-Reply-To", ids[-1])
        mail.set_raw("References", "\n ".join(ids))
    # These ask other programs not to answer, so that two cannot write to each other for ever.
    mail["Auto-Submitted"] = "auto-replied" if heard else "auto-generated"
    mail["X-Auto-Response-Suppress"] = "All"
    mail.set_content(text or (file.name if file else ""))
    if file:
        kind = re.fullmatch(r"(?!multipart|message)([\w.+-]+)/([\w.+-]+)", file.media_type, re.A)
        main, sub = kind.groups() if kind else ("application", "octet-stream")
        mail.add_attachment(file.data, main, sub, filename=_inert(file.name))
    elif outgoing.is_markdown:
        mail.add_alternative(_MARKDOWN.render(outgoing.lead_in + text), subtype="html")
    return mail.as_bytes()


def _inert(text: str) -> str:
    """The library decodes encoded words in what it is given, and they can hold line breaks."""
    return one_line(text).replace("=?", "= ?")
