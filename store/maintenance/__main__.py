"""A copy or a backup that a Host runs in a process of its own, so that it costs the Host no time.

    python -m wakeful.store.maintenance copy|backup HOME TARGET PARENT_PID

It prints the outcome as JSON, or exits 1 with what went wrong.
"""

import json
import os
import signal
import sys
from pathlib import Path

from ...core.errors import Mistake
from ..environment import DATA_FILE
from ..journal import journal_folder
from ..replacement import checkpoint
from .backup import backup
from .rewrite import Rewritten, copy

PARENT_CHECK_SECONDS = 0.25


def main(job: str, home: str, target: str, parent: str) -> None:
    def end_with_the_host(*_: object) -> None:
        if os.getppid() != int(parent):
            os._exit(1)

    signal.signal(signal.SIGALRM, end_with_the_host)
    signal.setitimer(signal.ITIMER_REAL, PARENT_CHECK_SECONDS, PARENT_CHECK_SECONDS)
    try:
        if job == "copy":
            made = copy(journal_folder(Path(home)), Path(target))
            checkpoint(Path(target) / DATA_FILE)
        else:
            manifest = backup(Path(home), Path(target))
            made = Rewritten(manifest.facts, manifest.lost)
    except (Mistake, OSError) as mistake:
        sys.exit(str(mistake))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps(made._asdict()))


if __name__ == "__main__":
    main(*sys.argv[1:])
