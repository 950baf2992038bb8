"""Following one message through the event stream, to know when its answer is complete."""

from ..client import Client, Json, path
from ..event_stream import get_with_retries


class Wait:
    """Waits for the Turn that takes a Source or, with `to_the_end`, for all work that follows."""

    def __init__(self, client: Client, source: Json, to_the_end: bool = False) -> None:
        self._client = client
        self._to_the_end = to_the_end
        self._conversation = source["conversation"]
        # These are the ids of all that follows from the message, and of the unfinished part.
        self._ours: set[str] = {source["id"]}
        self._open: set[str] = {source["id"]} if source["wake"] == "now" else set()
        self.is_over = not self._open
        self.failed = False
        # Assignments that the Turn gave work to, and that are not waited for.
        self.delegated: set[str] = set()

    def concerns(self, event: Json) -> bool:
        """Whether an event matters to this wait. Pass it to `see` first."""
        if event["type"] == "try_failed":
            # Any Orchestrator Turn that is stuck keeps ours from starting.
            return event["assignment_id"] is None or event["assignment_id"] in self._ours
        if message := event.get("message"):
            return message["turn_id"] in self._ours or (
                message["turn_id"] is None and message["author"] == "system"
            )
        for name in "turn", "source", "assignment", "approval":
            if thing := event.get(name):
                return thing["id"] in self._ours or thing.get("assignment_id") in self._ours
        return True

    def see(self, event: Json) -> None:
        match event:
            case {"type": "caught_up"}:
                self.is_over = not self._open
            case {"turn": turn} if turn["assignment_id"] in self._ours:
                self._ours.add(turn["id"])
                self._see_assignment_turn(event["type"], turn)
            case {"turn": turn} if self._open.intersection(turn["source_ids"]):
                self._take(turn["id"])
                if event["type"] == "turn_ended":
                    self._end(turn)
            case {"type": "assignment_created" | "request_sent", "assignment": assignment}:
                in_our_turn = any(id.startswith("turn_") for id in self._open)
                is_here = assignment["conversation"] == self._conversation
                if in_our_turn and is_here and self._to_the_end:
                    self._take(assignment["id"])
                elif in_our_turn and is_here:
                    self.delegated.add(assignment["id"])
            case {"source": source} if source["assignment_id"] in self._ours:
                if source["wake"] == "now":
                    self._take(source["id"])
            case {"type": "sources_dismissed" | "chain_stopped" | "text_erased"}:
                self._drop_those_set_aside()

    def _take(self, id: str) -> None:
        self._ours.add(id)
        self._open.add(id)

    def _see_assignment_turn(self, kind: str, turn: Json) -> None:
        if kind == "turn_started":
            self._open.add(turn["assignment_id"])
        elif kind == "turn_ended":
            self._open.discard(turn["assignment_id"])
            self.failed = self.failed or turn["state"] != "succeeded"

    def _end(self, turn: Json) -> None:
        self._open.discard(turn["id"])
        for id in self._open.intersection(turn["source_ids"]):
            if turn["state"] == "succeeded":
                self._open.discard(id)
            elif not self._was_retried(id, turn):
                self._open.discard(id)
                self.failed = True

    def _was_retried(self, id: str, turn: Json) -> bool:
        source = get_with_retries(self._client, path("sources", id))
        return bool(source["state"] == "pending" or source["turn_id"] != turn["id"])

    def _drop_those_set_aside(self) -> None:
        for id in [id for id in self._open if id.startswith("src_")]:
            source = get_with_retries(self._client, path("sources", id))
            if source["state"] in ("dismissed", "needs_repair") and not source["turn_id"]:
                self._open.discard(id)
                self.failed = True
