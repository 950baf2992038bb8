"""The ways in which a request can be made plainer, for a server that refuses it as it is."""

from typing import Literal

from msgspec import Struct

Step = Literal[
    "reasoning", "newer", "spacing", "uncached", "extras", "unlimited", "schemas", "images", "text"
]

# The steps are listed in the order in which they are tried, the least lossy first.
STEPS: dict[Step, str] = {
    "reasoning": "earlier answers without their reasoning and other fields",
    "newer": "the newer name for the output limit, or adaptive thinking in place of a budget",
    "spacing": "an assistant message between a tool's result and a user message",
    "uncached": "no cache markers",
    "extras": "no request for usage or encrypted reasoning",
    "unlimited": "no output limit or thinking budget, or a small limit where one is required",
    "schemas": "simpler schemas for the tools",
    "images": "no images",
    "text": "the history as plain text",
}
# These change the entries before some place in one transcript. The rest change a whole request.
OF_HISTORY: tuple[Step, ...] = ("reasoning", "images", "text")
EVERY_ENTRY = 1 << 62


class RequestForm(Struct, frozen=True):
    """`steps` has, for each step that is taken, the number of entries that it applies to."""

    steps: dict[Step, int] = {}
    left_out: frozenset[str] = frozenset()

    def __contains__(self, step: Step) -> bool:
        return step in self.steps

    def covers(self, step: Step, place: int) -> bool:
        return place < self.steps.get(step, 0)

    def plainer(self, steps: tuple[Step, ...], entries: int) -> "RequestForm":
        more = {step: entries if step in OF_HISTORY else EVERY_ENTRY for step in steps}
        more = {step: max(reach, self.steps.get(step, 0)) for step, reach in more.items()}
        return RequestForm(self.steps | more, self.left_out)
