"""Whether the receiving server vouches for a mail's `From`, by its `Authentication-Results`.

Servers add headers at the top, so only the first can be the receiving server's. Even that one
repeats what the sender chose, such as the envelope's address, in comments and quoted strings.
"""

import re
from fnmatch import fnmatchcase

from ....core.channels.mailbox import Mailbox
from .headers import MAX_VALUE_CHARACTERS, Head

_TOKEN = re.compile(r"\\.|[\"()]|[^\\\"()]+", re.DOTALL)
_RESULT = re.compile(r"dmarc(?:\s*/\s*\d+)?\s*=\s*(\w+)")
_DOMAIN = re.compile(r"\sheader\s*\.\s*from\s*=\s*(\S+)")


def why_unproved(head: Head, mailbox: Mailbox) -> str:
    """Say why the sender is not proved, or give "" if they are."""
    if head.flaw or not mailbox.verified_by:
        return head.flaw or "`verified_by` is not set"
    headers = head.fields.get_all("authentication-results", [])[: mailbox.verdict_headers]
    if not headers:
        return "the receiving server added no `Authentication-Results`"
    verdicts = []
    for header in headers:
        server, *results = _clauses(header.lower())
        name = server.partition(" ")[0]
        if not fnmatchcase(name, mailbox.verified_by.lower()):
            return f"its `Authentication-Results` is by {name[:64]!r}, not by `verified_by`"
        verdicts += [(found[1], it) for it in results if (found := _RESULT.match(it))]
    if len(verdicts) != 1:
        return f"the receiving server gave {'several verdicts' if verdicts else 'none'} on DMARC"
    ((verdict, clause),) = verdicts
    if verdict != "pass":
        return f"the receiving server's DMARC verdict is `{verdict[:20]}`"
    if [it.rpartition("@")[2] for it in _DOMAIN.findall(clause)] != [head.sender.split("@")[1]]:
        return "the DMARC verdict is for another domain than its `From`"
    return ""


def _clauses(header: str) -> list[str]:
    """Split at semicolons as RFC 8601 does. A header that is cut or unbalanced gives no results."""
    kept, depth, quoted = "", 0, None
    for token in _TOKEN.findall(header):
        if quoted is not None:
            if token == '"':
                kept, quoted = kept + re.sub(r"[^\w.@-]", "_", quoted), None
            else:
                quoted += token
        elif token == "(":
            kept, depth = kept + " ", depth + 1
        elif token == ")":
            depth -= 1
        elif token == '"' and not depth:
            quoted = ""
        elif not depth:
            kept += "_" if token.startswith("\\") else token
        if depth < 0:
            break
    clauses = [" ".join(it.split()) for it in kept.split(";")]
    is_whole = not depth and quoted is None and len(header) < MAX_VALUE_CHARACTERS // 2
    return clauses if is_whole else clauses[:1]
