"""How a mail server is reached: its address, the TLS that it must speak, and the password."""

import os
import ssl
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ....core.channels.mailbox import Mailbox
from ....core.errors import Mistake, not_set
from ..base import Trouble

PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
ANSWER_SECONDS = 60


class MailServer(NamedTuple):
    url: str
    host: str
    port: int
    # Otherwise it is asked for STARTTLS.
    starts_in_tls: bool
    tls: ssl.SSLContext
    user: str
    password: str
    password_env: str

    def __repr__(self) -> str:
        return self.url

    @property
    def needs_tls(self) -> bool:
        """Only a server on this machine may be spoken to in the clear, if it offers no TLS."""
        try:
            return not ip_address(self.host).is_loopback
        except ValueError:
            return self.host != "localhost"

    def unreachable(self, error: BaseException) -> Trouble:
        for cause in (error, error.__cause__):
            if isinstance(cause, ssl.SSLCertVerificationError):
                why = f"the certificate of {self.url} is not trusted ({cause.verify_message})"
                return Trouble("passing", f"{why}; for a private authority, set `ca_file`")
        return Trouble("passing", f"no connection to {self.url} ({error or 'no answer'})")

    def refused_login(self, said: object) -> Trouble:
        advice = "copy the password again; many services want an app password"
        why = f"{self.url} refused {self.user} with {self.password_env} ({said})"
        return Trouble("passing", f"{why}; {advice}")

    def lacks_tls(self) -> Trouble:
        return Trouble("passing", f"{self.url} offers no TLS, so the password was not sent")


def tls_for(mailbox: Mailbox) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(
            cafile=Path(mailbox.ca_file).expanduser() if mailbox.ca_file else None
        )
    except OSError as error:
        raise Mistake(f"`ca_file` {mailbox.ca_file} cannot be read: {error.strerror}") from None


def server_at(url: str, mailbox: Mailbox, tls: ssl.SSLContext) -> MailServer:
    variable, parts = mailbox.password_env, urlsplit(url)
    password = os.environ.get(variable, "").strip("\r\n")
    if not password:
        raise Mistake(not_set(variable))
    if not password.isprintable():
        raise Mistake(f"{variable} holds more than a password; leave out line breaks")
    return MailServer(
        url=url,
        host=parts.hostname or "",
        port=parts.port or PORTS[parts.scheme],
        starts_in_tls=parts.scheme.endswith("s"),
        tls=tls,
        user=mailbox.user or mailbox.address,
        password=password,
        password_env=variable,
    )
