"""Reading a file that may be damaged, in a child process: LMDB can crash or loop on one."""

import ctypes
import faulthandler
import multiprocessing
import os
import resource
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from ...core.errors import Damage, Mistake
from ..environment import DATA_FILE

T = TypeVar("T")
Report = Callable[[int, int], None]

POLL_SECONDS = 0.1
# The processor time allowed for one step. An endless loop uses it up, and a slow disk does not.
STEP_CPU_SECONDS = 20
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)


class Position(ctypes.Structure):
    """How far the child has got, in memory that its parent shares."""

    _fields_ = [(name, ctypes.c_uint64) for name in ("seq", "done", "total", "parent")]
    # The record being read, or 0.
    seq: int
    done: int
    total: int
    parent: int

    def step(self, done: int = 0, cpu_seconds: float = STEP_CPU_SECONDS) -> None:
        self.done += done
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        # Exit if the parent has died, since this process would keep the home locked.
        if os.getppid() != self.parent:
            os._exit(1)

    def damage(self, what: str) -> Damage:
        return Damage(f"seq {self.seq}" if self.seq else DATA_FILE, what)


def no_report(done: int, total: int) -> None:
    pass


def run_in_child(job: Callable[[Position], T], report: Report = no_report) -> T:
    """Runs the job and gives its answer or error. If the child crashes, it raises Damage."""
    forking = multiprocessing.get_context("fork")
    position = forking.RawValue(Position, 0, 0, 0, os.getpid())
    receiver, sender = forking.Pipe(duplex=False)
    child = forking.Process(target=_run, args=(job, position, sender))
    with receiver:
        with sender:
            child.start()
        try:
            while not receiver.poll(POLL_SECONDS):
                report(position.done, position.total)
            answer: T
            failure, answer = receiver.recv()
        except EOFError:
            child.join()
            raise _death(-(child.exitcode or 0), position) from None
        finally:
            child.kill()
            child.join()
    if failure:
        kind, arguments = failure
        raise kind(*arguments)
    return answer


def _run(job: Callable[[Position], object], position: Position, sender: Connection) -> None:
    # The parent takes Ctrl-C, and a core file would hold the journal's text.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    position.step()
    try:
        sender.send((None, job(position)))
    except Damage as damage:
        sender.send(((Damage, (damage.where, damage.what)), None))
    except (Mistake, OSError) as mistake:
        sender.send(((Mistake, (str(mistake),)), None))


def _death(number: int, position: Position) -> Mistake:
    if number == signal.SIGPROF:
        return position.damage("its pages lead round in a loop")
    if number in _CRASHES:
        return position.damage("its page is garbled, or past the end of a truncated file")
    return Mistake(f"the process that read the journal ended early (status {-number})")
