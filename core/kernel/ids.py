"""Public ids. Inside, a thing's id is the sequence number of the Fact that made it."""

from ..errors import Refusal

SOURCE = "src"
TURN = "turn"
ASSIGNMENT = "asg"
APPROVAL = "apr"
MESSAGE = "msg"
FILE = "file"


def public(prefix: str, seq: int) -> str:
    # Padded, so that searching a log for one id does not find others that start with it.
    return f"{prefix}_{str(seq).zfill(6)}"


def optional(prefix: str, seq: int) -> str | None:
    return public(prefix, seq) if seq else None


def parse(prefix: str, text: str) -> int:
    found, _, digits = text.partition("_")
    if found == prefix and digits.isascii() and digits.isdigit() and len(digits) <= 18:
        return int(digits)
    raise Refusal("not_found", f"{text[:80]!r} is not an id like {public(prefix, 42)}")


def public_list(prefix: str, seqs: tuple[int, ...]) -> list[str]:
    return [public(prefix, seq) for seq in seqs]
