"""Rules 23, 28 and 29 for messages to other bots and to other Conversations.

A Conversation that writes to a bot gets a Line: a Conversation of that bot's, for it alone. What
the bot says there comes back as a Source. The asker's reply to that goes to its own Conversation,
so an exchange ends by itself.
"""

from ..bots.rows import bot_row
from ..errors import Refusal
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.vocabulary import DM, HOST
from ..kernel.world import World
from ..settings.setup import digest_of
from ..sources.facts import ChainStopped
from ..sources.rows import Origin, Verdict
from ..sources.rules import admit
from ..sources.tables import SOURCES
from ..transcripts.rows import transcript_index
from ..turns.facts import TurnFact
from ..turns.rows import Turn, transcript_of
from ..turns.tables import TURNS
from .facts import ChainRenewed, LineOpened, MessageSent
from .rows import Line, line_of
from .rules import announce
from .settings import BOT_PREFIX

MAX_READABLE_BYTES = 100
_OWN_MESSAGE = Verdict("passive", "default:own-message")


def say(world: World, turn: Turn, conversation: str, text: str) -> int:
    """Speak in one of the bot's own Conversations."""
    seq = world.emit(MessageSent(turn.bot, conversation, "bot", turn.id), text, turn.id)
    if conversation != turn.conversation:
        # Tell that Conversation's transcript what was sent, so that a reply makes sense there.
        origin = Origin(
            bot=turn.bot,
            conversation=conversation,
            kind="notice",
            author="system",
            sender=HOST,
            status="sent",
            trusted=turn.trusted,
        )
        admit(world, origin, f"You sent this here:\n\n{text}", verdict=_OWN_MESSAGE, cause=seq)
    return seq


def write_to_bot(world: World, turn: Turn, bot: str, text: str) -> int:
    # A circle of Lines would open new Conversations without end.
    line = line_of(world, turn.bot, turn.conversation)
    while line:
        if line.asker == bot:
            message = f"this work came from {bot}, through other bots; put that in your reply"
            raise Refusal("conflict", message)
        line = line_of(world, line.asker, line.asked_in)
    conversation = _line_name(turn.bot, turn.conversation)
    if line_of(world, bot, conversation) is None:
        world.emit(LineOpened(bot, conversation, turn.bot, turn.conversation), cause=turn.id)
    if turn.depth == 1 or not _was_woken_by(world, turn, bot):
        _renew_chain(world, turn, bot, conversation)
    return admit(world, _origin(turn, bot, conversation, turn.depth), text)


def _line_name(asker: str, asked_in: str) -> str:
    if asked_in == DM:
        return BOT_PREFIX + asker
    encoded = asked_in.encode()
    short = asked_in if len(encoded) <= MAX_READABLE_BYTES else digest_of(encoded)
    return f"{BOT_PREFIX}{asker}/{short}"


def _origin(by: Turn, bot: str, conversation: str, depth: int) -> Origin:
    return Origin(
        bot,
        conversation,
        "message",
        "bot",
        BOT_PREFIX + by.bot,
        trusted=by.trusted,
        depth=depth,
        turn=by.id,
    )


def _was_woken_by(reader: Reader, turn: Turn, bot: str) -> bool:
    return any(reader.need(SOURCES, id).origin.sender == BOT_PREFIX + bot for id in turn.woke_by)


def _depth_of_answer(world: World, by: Turn, line: Line) -> int:
    """A Turn that speaks twice may wake the asker twice. Those Turns are one chain, not two."""
    index = transcript_index(transcript_of(line.asker, line.asked_in))
    for seq in world.scan(index, limit=1, newest_first=True):
        if by.depth > 1 and isinstance(fact := world.record(seq).fact, TurnFact):
            last = world.need(TURNS, fact.turn)
            if _was_woken_by(world, last, by.bot):
                return max(by.depth, last.depth + 1)
    return by.depth


def _was_told(reader: Reader, bot: str, conversation: str) -> bool:
    return conversation in bot_row(reader, bot).told_chain


def _renew_chain(world: World, by: Turn, bot: str, conversation: str) -> None:
    if _was_told(world, bot, conversation):
        world.emit(ChainRenewed(bot, conversation), cause=by.id)


def forward_to_asker(world: World, record: Record, sent: MessageSent) -> None:
    line = line_of(world, sent.bot, sent.conversation)
    if line is None or line.asker not in world.setup.home.profiles:
        return
    if sent.author == "bot" and sent.turn:
        turn = world.need(TURNS, sent.turn)
        if turn.depth == 1:
            _renew_chain(world, turn, line.asker, line.asked_in)
        origin = _origin(turn, line.asker, line.asked_in, _depth_of_answer(world, turn, line))
        admit(world, origin, record.text, cause=record.seq)
    elif not (sent.approval or _was_told(world, line.asker, line.asked_in)):
        # No person reads a Line, so what the Host says there is passed on, and wakes no one.
        announce(world, line.asker, line.asked_in, f"From {sent.bot}: {record.text}")


def stop_at_both_ends(world: World, record: Record, stopped: ChainStopped) -> None:
    """Stops the asker's end of the chain too, so that the bound is announced only once."""
    line = line_of(world, stopped.bot, stopped.conversation)
    if line and not _was_told(world, line.asker, line.asked_in):
        world.emit(ChainStopped(line.asker, line.asked_in, ()), cause=record.seq)
