"""How a delivery proves its sender: GitHub's signature, Standard Webhooks, or a bearer secret."""

import hmac
import os
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import assert_never

from ...core.errors import Mistake, not_set
from ...core.settings.home import Home
from ...core.settings.profile import Hook

Headers = Mapping[str, str]


def secret_of(hook: Hook) -> bytes:
    """Give the hook's secret, or raise Mistake if it has no usable one."""
    secret = os.environ.get(hook.secret_env, "").strip()
    if not secret:
        raise Mistake(not_set(hook.secret_env))
    if hook.verify == "standard":
        from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

        try:
            Webhook(secret)
        except (ValueError, EmptyWebhookSecretError):
            raise Mistake(f"{hook.secret_env} must be `whsec_` and then base64") from None
    return os.fsencode(secret)


def problems(home: Home) -> list[str]:
    """Give a line for each hook whose settings keep it from accepting any delivery."""
    found = []
    for bot, profile in home.profiles.items():
        for name, hook in profile.hooks.items():
            try:
                secret_of(hook)
            except Mistake as mistake:
                found.append(f"The hook {bot}/{name} accepts nothing: {mistake}.")
    return found


def check_proof(hook: Hook, headers: Headers, body: bytes) -> None:
    """Check a signature or secret. The Mistake that this raises is for the log, not the sender."""
    secret = secret_of(hook)
    match hook.verify:
        case "github":
            expected = b"sha256=" + hmac.digest(secret, body, "sha256").hex().encode()
            _compare("X-Hub-Signature-256", headers.get("X-Hub-Signature-256", ""), expected)
        case "bearer":
            scheme, _, given = headers.get("Authorization", "").partition(" ")
            given = given.strip() if scheme.lower() == "bearer" else ""
            _compare("bearer secret", headers.get("X-Gitlab-Token") or given, secret)
        case "standard":
            _check_standard(secret, headers, body)
        case _:
            assert_never(hook.verify)


def _compare(what: str, given: str, expected: bytes) -> None:
    if not hmac.compare_digest(given.encode(errors="surrogateescape"), expected):
        raise Mistake(f"its {what} is {'wrong' if given else 'missing'}")


def _check_standard(secret: bytes, headers: Headers, body: bytes) -> None:
    from standardwebhooks.webhooks import Webhook, WebhookVerificationError

    names = "id", "timestamp", "signature"
    signed = {f"webhook-{name}": _standard_header(headers, name) for name in names}
    try:
        Webhook(secret.decode()).verify(body, signed, json_parse=False)
    except WebhookVerificationError as error:
        raise Mistake(str(error).lower()) from None
    except UnicodeError:
        raise Mistake("its headers are not UTF-8") from None


def _standard_header(headers: Headers, name: str) -> str:
    """Svix, which many services send through, gives the same headers names of its own."""
    return headers.get(f"webhook-{name}") or headers.get(f"svix-{name}", "")


def challenge_response(hook: Hook, challenge: str) -> str:
    """Answer the endpoint verification of Standard Webhooks.

    It signs with a key made from the secret, so no answer can pass for a delivery's signature.
    """
    secret = b64decode(secret_of(hook).removeprefix(b"whsec_") + b"==")
    key = hmac.digest(secret, b"wev-v1", "sha256")
    signature = hmac.digest(key, challenge.encode(errors="surrogateescape"), "sha256")
    return f"v1,{b64encode(signature).decode()}"


def delivery_id(hook: Hook, headers: Headers) -> str:
    """What stays the same when the sender delivers an event again; empty if it sent none."""
    if hook.verify == "standard":
        id = _standard_header(headers, "id")
    else:
        id = headers.get("X-GitHub-Delivery" if hook.verify == "github" else "Idempotency-Key", "")
    return id.encode(errors="backslashreplace").decode()
