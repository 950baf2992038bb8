"""Facts about messages, and about Conversations between bots."""

from ..approvals.rows import APPROVALS
from ..bots.rows import BOTS, bot_row
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place, text_index
from ..kernel.state import State
from ..kernel.vocabulary import Author
from ..transcripts.unshown import Seen, note_seen
from ..turns.rows import transcript_of
from ..turns.tables import TURNS
from .rows import LINES, Line, messages_index


class MessageSent(Fact, frozen=True, tag="message_sent"):
    """Text: the message. `closing` marks a Turn's reply; `approval` or `alert`, news of that.

    `about` names another Conversation whose text it quotes, and with which it is erased.
    `answers_sender` marks the Host's own answer to a chat message, which no pause holds back.
    `is_news` marks words of the Host's that tell of work, and hold no account of a fault.
    """

    text_owner = "conversation"

    bot: str
    conversation: str
    author: Author
    turn: int = 0
    closing: bool = False
    approval: int = 0
    files: tuple[int, ...] = ()
    alert: int = 0
    about: str = ""
    answers_sender: bool = False
    is_news: bool = False

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(messages_index(self.bot, self.conversation), seq)
        if self._is_news_to_the_model(state):
            note_seen(state, transcript_of(self.bot, self.conversation), Seen(seq))
        if self.approval:
            state.update(APPROVALS, state.need(APPROVALS, self.approval), announcement=seq)
        if self.turn and self.author == "bot" and not self.closing:
            turn = state.need(TURNS, self.turn)
            if turn.conversation == self.conversation:
                state.update(TURNS, turn, said=True)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)

    def _is_news_to_the_model(self, state: State) -> bool:
        if self.author == "system":
            # In a chat, its Delivery says whether people saw these words or a stand-in.
            return ":" not in self.conversation or self.conversation.startswith("ticket:")
        return not (self.turn and state.need(TURNS, self.turn).is_live)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        here = text_index(self.bot, self.conversation)
        if not (self.approval or self.about):
            return (here,)
        # An approval shows the arguments of a call that was made in another Conversation.
        about = self.about or reader.need(APPROVALS, self.approval).conversation
        there = text_index(self.bot, about)
        return (here,) if there == here else (here, there)


class LineOpened(Fact, frozen=True, tag="line_opened"):
    bot: str
    conversation: str
    asker: str
    asked_in: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(
            LINES, Line(transcript_of(self.bot, self.conversation), self.asker, self.asked_in)
        )

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class ChainRenewed(Fact, frozen=True, tag="chain_renewed"):
    """Another bot began a new chain of Turns, so reaching the bound is announced again."""

    bot: str
    conversation: str

    def apply(self, state: State, seq: int, at: float) -> None:
        bot = bot_row(state, self.bot)
        told = tuple(name for name in bot.told_chain if name != self.conversation)
        state.update(BOTS, bot, told_chain=told)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)
