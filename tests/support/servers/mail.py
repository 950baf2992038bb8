"""A real Dovecot and an aiosmtpd on loopback, with TLS and the verbs of the shared suite."""

import logging
import mailbox
import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from grp import getgrgid
from itertools import count
from pathlib import Path

import trustme
from aiosmtpd.smtp import SMTP, AuthResult
from support.daemon import free_port, until
from support.servers.chat import ChatServer, Posted
from support.system_programs import lacking

BOT = "ada@bots.example"
RECEIVER = "mx.bots.example"
PASSWORD = 'a "pass" word/#1'
CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
auth_failure_delay = 0
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_location = maildir:{folder}/Maildir
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {imap_port}
  }}
}}
"""

# What aiosmtpd logs, such as a handshake that a client refused, is not the Host's.
logging.getLogger("mail.log").setLevel(logging.CRITICAL)


def verdict(sender, result="pass", by=RECEIVER):
    """A header in the form that Gmail writes."""
    domain = sender.partition("@")[2]
    return (
        f"Authentication-Results: {by};\n dkim={result} header.i=@{domain} header.b=a/+b;\n"
        f" spf={result} ({by}: domain of {sender} designates 192.0.2.1 as permitted sender)"
        f" smtp.mailfrom={sender};\n dmarc={result} (p=NONE dis=NONE) header.from={domain}\n"
    ).encode()


def letter(sender, text="hello", html=None, file=None, **headers):
    """A mail as its sender's program writes it. A header that is None is left out."""
    mail = EmailMessage()
    usual = {"From": sender, "To": BOT, "Subject": "Plans", "Date": formatdate()}
    usual["Message-ID"] = make_msgid(domain="mail.example")
    for name, value in (usual | {k.replace("_", "-"): v for k, v in headers.items()}).items():
        if value is not None:
            mail[name] = value
    mail.set_content(html or text, subtype="html" if html else "plain")
    if file:
        mail.add_attachment(file[2], *file[1].split("/"), filename=file[0])
    return mail.as_bytes()


class MailServer(ChatServer):
    name = "email"
    env = {"CHAT_TOKEN": PASSWORD}
    owner, guest, stranger = "ann@example.org", "gus@example.net", "eve@example.com"

    def __init__(self):
        self._program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            lacking("the program dovecot")
        # Dovecot serves no mail as root, and its sockets need a short path.
        self._user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.folder = Path(tempfile.mkdtemp(prefix="mail-"))
        self.maildir, self._numbers = self.folder / "Maildir", count()
        self.imap_port, self.starttls_port, self.smtp_port = (free_port() for _ in range(3))
        self._dovecot = None
        self._write_configuration()
        super().__init__()

    def _write_configuration(self):
        authority, self._tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.configure_cert(self._tls)
        certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        (self.folder / "passwords").write_text(f"{BOT}:{{PLAIN}}{PASSWORD}\n")
        names = {"user": self._user.pw_name, "group": getgrgid(self._user.pw_gid).gr_name}
        (self.folder / "dovecot.conf").write_text(CONFIGURATION.format(**vars(self), **names))
        mailbox.Maildir(self.maildir)
        for path in (self.folder, *self.folder.rglob("*")):
            self._give(path)

    def _give(self, path):
        os.chown(path, self._user.pw_uid, self._user.pw_gid)

    def settings(self, **changes):
        usual = {
            "address": BOT,
            "imap": f"imaps://127.0.0.1:{self.imap_port}",
            "smtp": f"smtp://127.0.0.1:{self.smtp_port}",
            "password_env": "CHAT_TOKEN",
            "verified_by": RECEIVER,
            "ca_file": str(self.folder / "ca.pem"),
        }
        return {"mailbox": usual | changes}

    def route(self, router):
        pass

    def reset(self):
        super().reset()
        self.mails = []
        for path in self.stored():
            path.unlink()

    def start(self):
        super().start()
        self._smtp = self.run(self._listen())
        self.start_dovecot()

    async def _listen(self):
        def session():
            return SMTP(
                self,
                hostname=RECEIVER,
                tls_context=self._tls,
                require_starttls=True,
                authenticator=lambda *given: AuthResult(
                    success=given[-1].password.decode() == PASSWORD, handled=False
                ),
            )

        return await self.loop.create_server(session, "127.0.0.1", self.smtp_port)

    def start_dovecot(self):
        other = {"user": self._user.pw_uid, "group": self._user.pw_gid} if not os.getuid() else {}
        command = [self._program, "-F", "-c", self.folder / "dovecot.conf"]
        self._dovecot = subprocess.Popen(command, start_new_session=True, **other)
        until(lambda: (self.folder / "run/master.pid").exists(), "Dovecot to start", 20)

    def stop_dovecot(self):
        if self._dovecot:
            # Its own stop takes a second, and leaves the processes of open connections running.
            with suppress(ProcessLookupError):
                os.killpg(self._dovecot.pid, signal.SIGKILL)
            self._dovecot.wait()
            self._dovecot = None
            shutil.rmtree(self.folder / "run", ignore_errors=True)
            until(self._has_let_go, "Dovecot to end", 20)

    def _has_let_go(self):
        with suppress(OSError), socket.create_server(("127.0.0.1", self.imap_port)):
            return True

    def stop(self):
        self.stop_dovecot()
        self.loop.call_soon_threadsafe(self._smtp.close)
        super().stop()

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self.folder, ignore_errors=True)

    async def handle_DATA(self, smtp, session, envelope):
        if envelope.rcpt_tos == [BOT]:
            self.deliver(verdict(envelope.mail_from) + envelope.content)
            return "250 2.0.0 Ok"
        if not session.authenticated:
            return "554 5.7.1 Relay access denied"
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap in ("429", "refuse"):
            return "451 4.7.1 Try again later" if mishap == "429" else "550 5.1.1 No such user"
        mail = message_from_bytes(envelope.content, policy=policy.default)
        text = mail.get_body(["plain"]).get_content().replace("\r\n", "\n").removesuffix("\n")
        files = [(it.get_filename(), it.get_payload(decode=True)) for it in mail.iter_attachments()]
        self.mails.append(mail)
        for recipient in envelope.rcpt_tos:
            self.posted.append(Posted(recipient, text=text, file=next(iter(files), None)))
        if mishap == "drop":
            smtp.transport.abort()
        return "Oops" if mishap == "500" else "250 2.0.0 Ok"

    def deliver(self, raw, at=None, name=None):
        """Put a mail in the mailbox, exactly as it is given."""
        name = name or f"{int(time.time())}.M{next(self._numbers):06}.test"
        path = self.maildir / "tmp" / name
        path.write_bytes(raw.replace(b"\r\n", b"\n"))
        self._give(path)
        if at:
            os.utime(path, (at, at))
        path.rename(self.maildir / "new" / name)
        self._last = raw

    def mail(self, sender, text="hello", **more):
        """Deliver a mail that passed DMARC."""
        self.deliver(verdict(sender) + letter(sender, text, **more))

    def say(self, sender, text, file=None):
        self.mail(sender, text, file=file, References="<first@mail.example>")

    def repeat(self):
        self.deliver(b"Received: again\n" + self._last)

    def stored(self):
        return [*self.maildir.glob("new/*"), *self.maildir.glob("cur/*")]

    def renumber(self):
        """Lose Dovecot's indexes, as a restore does, so that `UIDVALIDITY` and the UIDs change."""
        self.stop_dovecot()
        before = int((self.maildir / "dovecot-uidlist").read_text().split()[1][1:])
        for path in self.maildir.glob("dovecot*"):
            path.unlink()
        (self.maildir / "dovecot-uidlist").write_text(f"3 V{before + 1} N1\n")
        self._give(self.maildir / "dovecot-uidlist")
        self.start_dovecot()

    def words(self, source):
        return source.text.partition("\n\n")[2]
