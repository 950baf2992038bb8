"""How settings name a Conversation."""

from typing import Annotated

from msgspec import Meta

# In `send_to`, and at the start of the name of a Conversation with another bot.
BOT_PREFIX = "bot:"

Conversation = Annotated[
    str,
    Meta(
        pattern=r"^[!-~]([ -~]{0,198}[!-~])?\Z",
        description="a Conversation's name, of at most 200 ASCII characters",
    ),
]
