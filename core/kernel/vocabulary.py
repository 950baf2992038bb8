"""The product's closed vocabularies."""

from typing import Literal

Kind = Literal["message", "event", "report", "notice", "schedule", "ticket", "watch"]
Author = Literal["human", "bot", "system", "external"]
Wake = Literal["now", "digest", "passive", "silent"]
Permission = Literal["allow", "ask", "deny"]
Role = Literal["orchestrator", "worker", "coder", "reviewer"]
ReportStatus = Literal["progress", "completed", "blocked", "failed"]
NoticeStatus = Literal[
    "completed", "unreported", "failed", "interrupted", "slot_free", "stopped", "merged", "blocked"
]
# `sent` is the Notice of a bot's own message to another Conversation, which no Policy sees.
Status = Literal["", ReportStatus, NoticeStatus, "sent"]

SourceState = Literal["pending", "observed", "handled", "needs_repair", "dismissed"]
TurnState = Literal["running", "held", "succeeded", "failed", "stopped"]
Hold = Literal["provider", "budget", "paused", "approval", "slot"]
Activity = Literal["running", "held", "awaiting_approval", "idle", "failed", "stopped"]
ApprovalState = Literal["pending", "allowed", "denied", "expired", "cancelled"]

DM = "dm"
OWNER = "owner"
HOST = "host"
# The starts of the name of a person's own Conversation, and of a token that has scopes.
PERSON_PREFIX = "person:"
TOKEN_PREFIX = "token:"
ITS_ORCHESTRATOR = "orchestrator"
