"""Faults that were contained: when the work is tried again, and the Alert if they last."""

from collections.abc import Hashable

from .alerts.rules import clear_alert, ensure_alert
from .errors import Damage
from .kernel.backoff import backoff_seconds
from .kernel.world import Change, Failing, World

FIRST_SECONDS = 0.25
MAX_SECONDS = 30
# This many failures in a row take about eight seconds.
LASTING_FAILURES = 6
CAUSE = "fault"


def retry_seconds(failures: int) -> float:
    return backoff_seconds(failures, FIRST_SECONDS, MAX_SECONDS)


def explain(fault: BaseException) -> str:
    """Describes a fault for people, without a bug's own message, which could hold a secret."""
    if isinstance(fault, Damage):
        return str(fault)
    if isinstance(fault, OSError) and fault.strerror:
        return f"an error from the system ({fault.strerror}); the Host's log has the details"
    return f"a bug in Wakeful ({type(fault).__name__}); the Host's log has the details"


def note_failure(world: World, job: Hashable, what: str, fault: Exception) -> Failing:
    failures = world.failing[job].failures + 1 if job in world.failing else 1
    until = world.now + retry_seconds(failures)
    failing = world.failing[job] = Failing(what, explain(fault), failures, until)
    return failing


def serve_alert(world: World) -> None:
    """One Alert stands for all lasting faults. It clears when nothing fails any more."""
    others = [it for job, it in world.failing.items() if job is not serve_alert]
    if lasting := next((it for it in others if it.failures >= LASTING_FAILURES), None):
        text = (
            f"The Host keeps failing at {lasting.what}: {lasting.why}.\n\nNothing is lost, and it"
            f" tries again every {MAX_SECONDS} seconds. If a restart does not help, run `wakeful"
            " journal verify`, and report what the log says."
        )
        ensure_alert(world, CAUSE, text)
    elif not others:
        clear_alert(world, CAUSE)


class ReportFault(Change, frozen=True):
    """Work outside the rules has a lasting fault; or, with no `why`, has it no longer."""

    what: str
    why: str = ""

    def decide(self, world: World) -> None:
        if self.why:
            world.failing[self.what] = Failing(self.what, self.why, LASTING_FAILURES, 0)
        else:
            world.failing.pop(self.what, None)
