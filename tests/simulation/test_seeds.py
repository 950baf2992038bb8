import pytest
from simulation import run as simulation
from simulation.ledger import Broken

from wakeful.core.subjects import REGISTRY
from wakeful.store.memory import MemoryDisk

SEEDS = 200


def test_every_seed_keeps_every_rule_and_together_they_reach_every_kind_of_fact():
    """A new kind of Fact fails this until the simulation can bring it about."""
    unseen = {kind.__struct_config__.tag for kind in REGISTRY.facts}
    # A rare kind may need a few more seeds, whenever a change to the rules reshuffles the runs.
    for seed in range(4 * SEEDS):
        unseen -= {record.type for record in simulation.Simulation(seed).run().disk.facts}
        if seed >= SEEDS - 1 and not unseen:
            break
    assert not unseen


@pytest.mark.parametrize("seed", [303, 340, 523, 2224, 2801, 4673, 8293])
def test_the_seeds_that_reach_a_rare_case_keep_every_rule(seed):
    assert simulation.Simulation(seed).run().disk.facts


@pytest.mark.parametrize("seed", range(len(simulation.SUBJECTS)))
def test_a_seed_gives_the_same_run_each_time(seed):
    first, second = (simulation.Simulation(seed).run().disk.facts for _ in range(2))
    assert first == second


def test_a_disk_that_loses_a_row_is_caught_and_the_failure_names_its_seed():
    class Careless(MemoryDisk):
        def append(self, commit):
            commit.writes = [it for it in commit.writes if it.table.name != "source"]
            super().append(commit)

    run = simulation.Simulation(7)
    run.disk.__class__ = Careless
    with pytest.raises(Broken) as caught:
        run.run()
    assert caught.value.__notes__[-1].endswith("python tests/simulation/run.py 7")
