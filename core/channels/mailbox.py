"""The `mailbox` of an email channel: where its mail is read and sent, and who vouches for it."""

from typing import Annotated

from msgspec import Meta

from ..settings.section import EnvName, Section

ADDRESS = r"[a-z0-9!#$%&'+/=?^_`{|}~.-]+@[a-z0-9.-]+"
_SERVER = r"://([A-Za-z0-9][A-Za-z0-9._-]*|\[[0-9A-Fa-f:]+\])(:[1-5]?[0-9]{1,4}|:6[0-5][0-9]{3})?\Z"

Address = Annotated[
    str, Meta(pattern=rf"^{ADDRESS}\Z", description="a mail address, in lower case")
]
ImapUrl = Annotated[
    str, Meta(pattern=f"^imaps?{_SERVER}", description="a server, such as imaps://imap.example.org")
]
SmtpUrl = Annotated[
    str, Meta(pattern=f"^smtps?{_SERVER}", description="a server, such as smtps://smtp.example.org")
]
Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+\Z", description="one line of text")]
ServerName = Annotated[
    str,
    Meta(
        pattern=r"^(\*\.)?[A-Za-z0-9][A-Za-z0-9._-]*\Z",
        description="a server's name, such as mx.google.com or *.example.org",
    ),
]


class Mailbox(Section, frozen=True):
    address: Address
    imap: ImapUrl
    password_env: EnvName
    smtp: SmtpUrl | None = None
    # Each mail is an outside event, and none is sent.
    watch_only: bool = False
    # The name that the receiving server gives itself in `Authentication-Results`, and how many
    # such headers it writes. Any further one came with the mail.
    verified_by: ServerName | None = None
    verdict_headers: Annotated[int, Meta(ge=1, le=10)] = 1
    aliases: tuple[Address, ...] = ()
    user: Line | None = None
    folder: Line = "INBOX"
    ca_file: Line | None = None

    def __post_init__(self) -> None:
        if self.watch_only and self.smtp:
            raise ValueError("a mailbox with `watch_only` sends nothing; remove `smtp`")
        if not (self.watch_only or self.smtp):
            raise ValueError("add `smtp` for the replies, or `watch_only: true` to send none")
        if not (self.watch_only or self.verified_by):
            raise ValueError(
                "no sender can be proved without `verified_by`; add the first word of the top"
                " `Authentication-Results` header of a mail that this mailbox has received"
            )
