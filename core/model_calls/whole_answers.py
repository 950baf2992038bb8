"""Rule 10: only a whole answer counts. Any other gets one correction, and then fails the Turn."""

from msgspec import Struct, json
from msgspec.structs import replace

from ..kernel.world import World
from ..prompt import Answer, ToolSchema
from ..sources.tables import SOURCES
from ..turns import planned_endings
from ..turns.rows import Turn
from .tries import Repeats
from .written_calls import is_written_call

POLLING_SECONDS = 2


class Flaw(Struct, frozen=True):
    # It completes "the model's answer ..." in a message to a person.
    what: str
    # It tells the model what to do instead.
    advice: str

    def correction(self) -> str:
        return f"Your last answer was not delivered or run: it {self.what}. {self.advice}"


def flaw_in(world: World, turn: Turn, answer: Answer) -> Flaw | None:
    # The profile may have gone while the call was under way.
    text, has_profile = answer.text.strip(), turn.bot in world.setup.home.profiles
    if answer.flaw:
        return Flaw(f"was not whole ({answer.flaw})", "Answer again.")
    if answer.calls:
        return _flaw_in_calls(world, turn, answer) if has_profile else None
    if turn.reported_outcome:
        # An Assignment's last words after its outcome reach no one.
        return None
    if not text and answer.cut:
        what = "reached the output limit (`max_output_tokens`) before it said anything"
        return Flaw(what, "Think less, and answer briefly.")
    if not text and _owes_words(world, turn):
        last = "report_to_orchestrator" if turn.assignment else "stay_silent if no reply is needed"
        return Flaw("was empty", f"Answer in words now, or call a tool: {last}.")
    tools = world.setup.kit(turn.bot, turn.role).prompt.tools if has_profile else ()
    if text and is_written_call(text, tools):
        # A small model that is shown its own text writes it again, so only the tool is named.
        advice = (
            f"Call {_tool_meant(text, tools)} again as a real tool call, in exactly the format,"
            " with any tags, that your instructions give for calls. To show such text to a person,"
            " put it in a code block after a sentence."
        )
        return Flaw("was a tool call written as text", advice)
    return None


def _tool_meant(text: str, tools: tuple[ToolSchema, ...]) -> str:
    """The first tool that the text names; else the one whose required arguments it has."""
    if named := [tool.name for tool in tools if tool.name in text]:
        return min(named, key=text.index)
    fitting = [
        tool.name
        for tool in tools
        if (required := tool.parameters.get("required"))
        and all(f'"{name}"' in text for name in required)
    ]
    return fitting[0] if len(fitting) == 1 else "the tool"


def _owes_words(world: World, turn: Turn) -> bool:
    """An empty answer may close a Turn that has done something, unless someone waits to hear."""
    if turn.has_news:
        return True
    if turn.said:
        return False
    if turn.aside:
        return not (turn.assignment or _is_aside_a_reply(world, turn))
    woken_by = (world.need(SOURCES, id).origin.kind for id in turn.woke_by)
    return turn.for_person or "report" in woken_by


def _is_aside_a_reply(world: World, turn: Turn) -> bool:
    """Text beside calls predates their results, so it stands only where a call's `reply` would."""
    if turn.bot not in world.setup.home.profiles:
        return True
    as_planned = replace(turn, planned_endings=(turn.aside,))
    return turn.aside == turn.answer and planned_endings.is_due(world, as_planned)


def _flaw_in_calls(world: World, turn: Turn, answer: Answer) -> Flaw | None:
    limits = world.profile(turn.bot).limits
    if len(answer.calls) > limits.step_calls:
        what = f"had {len(answer.calls):,} calls, and the limit is {limits.step_calls}"
        return Flaw(f"{what} (`limits.step_calls`)", "Make fewer calls at a time.")
    repeats = world.repeats.get(turn.id) or Repeats()
    calls = [hash((call.name, call.arguments)) for call in answer.calls]
    # A harvest or a request that has just come gives old calls a new purpose.
    counts = {} if turn.has_news or not repeats.seen.issuperset(calls) else dict(repeats.counts)
    for key, call in zip(calls, answer.calls, strict=True):
        counts[key] = counts.get(key, 0) + 1
        if counts[key] > limits.repeated_calls:
            what = (
                f"repeated the same call to {call.name[:80]} over {limits.repeated_calls} times"
                " with nothing new between (`limits.repeated_calls`)"
            )
            return Flaw(what, "You already have its result. Do something else, or finish.")
    world.repeats[turn.id] = Repeats(repeats.seen.union(calls), counts)
    return None


def note_result(world: World, turn: Turn, result: object) -> None:
    """A tool outside the Host may be called again if it gave something new, or took its time.

    Polling does one or the other.
    """
    repeats, key = world.repeats.get(turn.id), hash(json.encode(result))
    if repeats and (
        key not in repeats.seen or world.now - world.record(turn.answer).at >= POLLING_SECONDS
    ):
        world.repeats[turn.id] = Repeats(repeats.seen | {key})
