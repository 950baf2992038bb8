"""Hands one mail to the SMTP server, and says whether a failure may have delivered it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException, SMTPResponseException

from ..base import Trouble
from .servers import ANSWER_SECONDS, MailServer

QUIT_SECONDS = 2


@asynccontextmanager
async def signed_in(server: MailServer, sender: str) -> AsyncIterator[SMTP]:
    client = SMTP(
        hostname=server.host,
        port=server.port,
        use_tls=server.starts_in_tls,
        start_tls=False,
        tls_context=server.tls,
        local_hostname=sender.rpartition("@")[2],
        timeout=ANSWER_SECONDS,
    )
    try:
        await _sign_in(client, server)
        yield client
        with suppress(SMTPException, OSError):
            await client.quit(timeout=QUIT_SECONDS)
    finally:
        client.close()


async def _sign_in(client: SMTP, server: MailServer) -> None:
    try:
        await client.connect()
        await client.ehlo()
        if not server.starts_in_tls:
            if client.supports_extension("starttls"):
                await client.starttls()
                await client.ehlo()
            elif server.needs_tls:
                raise server.lacks_tls()
        if client.supports_extension("auth"):
            await client.login(server.user, server.password)
    except SMTPAuthenticationError as error:
        raise server.refused_login(error.message) from None
    except (SMTPException, OSError) as error:
        raise server.unreachable(error) from None


async def submit(server: MailServer, sender: str, recipient: str, mail: bytes) -> None:
    async with signed_in(server, sender) as client:
        may_have_it = False
        try:
            await client.mail(sender)
            await client.rcpt(recipient)
            may_have_it = True
            await client.data(mail)
        except (SMTPException, OSError) as error:
            if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
                said = f"{server.url} said: {error.code} {error.message}"
                raise Trouble("passing" if error.code < 500 else "failed", said) from None
            if may_have_it:
                raise Trouble("unknown", f"{server.url} gave no clear answer ({error})") from None
            raise server.unreachable(error) from None
