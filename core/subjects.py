"""Every subject of the rules. A new one takes an import and a line here."""

from .alerts import subject as alerts
from .approvals import subject as approvals
from .assignments import subject as assignments
from .bots import subject as bots
from .budgets import subject as budgets
from .channels import subject as channels
from .clock import subject as clock
from .conversations import subject as conversations
from .erasure import subject as erasure
from .flows import subject as flows
from .forges import subject as forges
from .kernel.subject import register
from .lifecycle import subject as lifecycle
from .merge_requests import subject as merge_requests
from .outbox import subject as outbox
from .people import subject as people
from .policy import subject as policy
from .proposals import subject as proposals
from .schedules import subject as schedules
from .sources import subject as sources
from .tickets import subject as tickets
from .transcripts import subject as transcripts
from .turns import subject as turns
from .watches import subject as watches

# Duties and reactions run in this order.
REGISTRY = register(
    outbox.SUBJECT,
    conversations.SUBJECT,
    approvals.SUBJECT,
    schedules.SUBJECT,
    watches.SUBJECT,
    proposals.SUBJECT,
    erasure.SUBJECT,
    turns.SUBJECT,
    tickets.SUBJECT,
    merge_requests.SUBJECT,
    forges.SUBJECT,
    assignments.SUBJECT,
    bots.SUBJECT,
    budgets.SUBJECT,
    channels.SUBJECT,
    clock.SUBJECT,
    flows.SUBJECT,
    lifecycle.SUBJECT,
    people.SUBJECT,
    policy.SUBJECT,
    sources.SUBJECT,
    transcripts.SUBJECT,
    alerts.SUBJECT,
)
