"""The soak: seeds of the simulation, kills and takeovers under load, a full disk, and a year."""

import sys
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from simulation import run as simulation
from soak import full_disk, kills, takeovers, year


def facts_of(seed):
    types = [record.type for record in simulation.Simulation(seed).run().disk.facts]
    return len(types), types.count("host_started") - 1


def simulate(seeds):
    with ProcessPoolExecutor() as processes:
        facts, restarts = zip(*processes.map(facts_of, range(seeds), chunksize=20), strict=True)
    return {"seeds": seeds, "Facts": sum(facts), "restarts": sum(restarts)}


def show(title, part, *arguments):
    print(title, flush=True)
    began = time.monotonic()
    for name, figure in (part(*arguments) | {"seconds": round(time.monotonic() - began)}).items():
        print(f"  {name:<40}{figure:>12,}", flush=True)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--takeovers", type=int, default=100)
    parser.add_argument("--no-fence", action="store_true", help="the takeovers must then fail")
    parser.add_argument("--no-year", action="store_true")
    given = parser.parse_args()
    if given.seeds:
        show("Simulation", simulate, given.seeds)
    with tempfile.TemporaryDirectory(prefix="wakeful-soak-") as scratch:
        try:
            if given.kills:
                show("Kills under load", kills.soak, Path(scratch, "kills"), given.kills, 0)
            if given.takeovers:
                soak = partial(takeovers.soak, is_fenced=not given.no_fence)
                show("Takeovers under load", soak, Path(scratch, "takeovers"), given.takeovers, 0)
            show("A full disk", full_disk.soak, Path(scratch, "disk"))
            if not given.no_year:
                show("A year left alone", year.soak, Path(scratch, "year"))
        except BaseException as error:
            kept = Path(scratch).rename(f"{scratch}-failed")
            error.add_note(f"The homes and their logs are in {kept}.")
            raise
    print("Nothing was lost or repeated.")


if __name__ == "__main__":
    main()
