"""A journal that leaves a person an unknown Delivery, and a ticket that awaits their approval."""

from support.rig import Rig

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.rules import Attempt, Due
from wakeful.core.tickets.cases import CreateTicket, SetCondition
from wakeful.store.draft_file import drafting, put_in_place
from wakeful.store.journal import journal_folder


def leave_needs(daemon, folder):
    """For a Daemon that has never started. Gives the ticket's id."""
    telegram = {"telegram": {"token_env": "T", "owners": [1]}}
    rig, journal = Rig(folder / "rig", tess={"channels": telegram}), journal_folder(daemon.home)
    journal.mkdir(parents=True)
    with drafting(journal / "new.mdb") as rig.disk:
        rig.restart()
        rig.send(bot="tess", conversation="telegram:1")
        rig.answer("Did this arrive?", "tess")
        rig.do(Attempt(next(it for it in rig.effects if isinstance(it, Due)).delivery.id))
        rig.configure(tess={"extends": "orchestrator"})
        ticket = rig.do(CreateTicket("Ship it", by=THE_OWNER)).id
        rig.do(SetCondition(ticket, "required", 1, by=THE_OWNER))
        rig.send(bot="tess")
        closure = {"reason": "completed", "explanation": "Shipped."}
        rig.use("close_ticket", "tess", ticket_id=ticket, expected_version=2, **closure)
        rig.answer("ok", "tess")
    put_in_place(journal / "new.mdb", journal)
    return ticket
