"""Comments and failed checks on a pull request: each is one Source, and may start a rework."""

from typing import Literal

from msgspec import Struct

from ..assignments.rows import ASSIGNMENTS
from ..flows import rules as flows
from ..flows.rows import FLOW_PLACES
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.world import World
from ..merge_requests.facts import RoundsRenewed
from ..merge_requests.notifications import hand_back
from ..merge_requests.rows import MergeRequest
from ..policy.rules import classify
from ..settings.setup import digest_of
from ..sources.rows import Origin, Verdict
from ..sources.rules import admit
from .facts import FeedbackTaken
from .rows import PULL_REQUESTS, TAKEN, feedback_id
from .settings import Forge

# Any more wait for the next look.
TAKEN_AT_ONCE = 50
QUOTED_CHARACTERS = 8000
_OUTSIDER = Verdict("now", "default:forge-outsider")


class Feedback(Struct, frozen=True):
    # What tells it from all others on its pull request, however often it is seen.
    identity: str
    kind: Literal["comment", "approval", "check_failed"]
    # A check has no author.
    author: str
    text: str

    @property
    def key(self) -> str:
        return digest_of(self.identity.encode())


def sender_of(forge: Forge, author: str) -> str:
    return f"{forge.type}:{author}" if author else forge.type


def untaken(reader: Reader, merge_request: int, found: tuple[Feedback, ...]) -> list[Feedback]:
    """A list that shifts while it is paged can give one item twice."""
    by_key = {it.key: it for it in found}
    return [
        it for key, it in by_key.items() if not reader.get(TAKEN, feedback_id(merge_request, key))
    ]


def _is_trusted(forge: Forge, item: Feedback) -> bool:
    """Only someone who may write to the repository can report a check."""
    return item.kind == "check_failed" or forge.lists(item.author)


def _is_at_rest(reader: Reader, merge: MergeRequest) -> bool:
    return (
        merge.commit == reader.need(PULL_REQUESTS, merge.id).pushed
        and reader.need(FLOW_PLACES, merge.assignment).terminal
        and not reader.need(ASSIGNMENTS, merge.assignment).in_turn
    )


def _quoted(item: Feedback) -> str:
    heads = {
        "comment": f"{item.author} commented",
        "approval": f"{item.author} approved",
        "check_failed": "A check failed",
    }
    cut = " […]" * (len(item.text) > QUOTED_CHARACTERS)
    return f"{heads[item.kind]}:\n\n{item.text[:QUOTED_CHARACTERS]}{cut}"


def take_feedback(
    world: World, forge: Forge, merge: MergeRequest, found: tuple[Feedback, ...]
) -> None:
    """The Sources, the rework and the record that these were seen are one commit."""
    new = untaken(world, merge.id, found)
    trusted = [it for it in new if _is_trusted(forge, it)]
    # An outsider's text waits until no hand-off is on its way. If the bot passed it on to a coder
    # at work, it would lose the right to ask for that work's merge (rule 29).
    if not (new := (trusted or (new if _is_at_rest(world, merge) else []))[:TAKEN_AT_ONCE]):
        return
    seq = world.emit(FeedbackTaken(merge.id, tuple(it.key for it in new)))
    page = world.need(PULL_REQUESTS, merge.id).page
    coder = ids.public(ids.ASSIGNMENT, merge.assignment)
    is_work_trusted = world.need(ASSIGNMENTS, merge.assignment).trusted
    wanted = [it for it in new if trusted and it.kind != "approval"]
    for item in new:
        origin = Origin(
            bot=merge.bot,
            conversation=merge.conversation,
            kind="event",
            author="external",
            sender=sender_of(forge, item.author),
            topic=f"forge.{item.kind}",
            # A check's output is as trusted as the code that it ran.
            trusted=bool(trusted) and (item.kind != "check_failed" or is_work_trusted),
        )
        if item in wanted:
            then = f"The Host gives this to {coder} itself, which will hand off again."
        else:
            then = f"{coder} was not given this. If it calls for a change, send it a request."
        text = f"On {page}. {then}\n\n{_quoted(item)}"
        verdict = classify(world.profile(merge.bot).policy, origin, text, (), world.now)
        if not trusted and verdict.rule.startswith("default:"):
            verdict = _OUTSIDER
        admit(world, origin, text, verdict=verdict, cause=seq)
    if wanted:
        _rework(world, forge, merge, wanted, seq)


def _rework(
    world: World, forge: Forge, merge: MergeRequest, wanted: list[Feedback], cause: int
) -> None:
    # A person's word allows more reviews. A check's does not, so a check that always fails ends.
    if merge.rounds and any(it.kind == "comment" for it in wanted):
        world.emit(RoundsRenewed(merge.id), cause=cause)
    parts = [
        "Your work is in a pull request, and this came back. Put it right and submit again. If"
        " nothing needs changing, submit it as it is, and say why when you report.",
        *map(_quoted, wanted),
    ]
    if world.need(FLOW_PLACES, merge.assignment).terminal:
        parts.append(flows.to_rework(world, merge.assignment))
    by = Caller(sender_of(forge, wanted[0].author))
    hand_back(world, merge, "\n\n".join(parts).rstrip(), by, cause)
