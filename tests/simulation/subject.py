"""What a subject beside the main job adds to the simulation. This one adds nothing."""

from simulation.ledger import Reader


class Subject:
    # Its additions to the homes go by this name.
    name = ""
    ledger = Reader()

    def __init__(self, simulation):
        self.simulation, self.random, self.people = simulation, simulation.random, simulation.people

    def change(self):
        """What a person asks for."""
        return self.people.change()

    def call(self, turn):
        """What a model calls, or None."""

    def result(self, order):
        """What an outside tool gives, or None if it is not one of the subject's."""

    def heard(self, effect):
        """It may answer an effect in `simulation.pending_work`, which a crash loses."""

    def answered(self, change, answer):
        """The answer to a change is on disk, and has come back."""

    def at_rest(self):
        """Its checks for when all that was decided is on disk."""

    def calm_down(self):
        """Stop whatever would bring new work for ever."""

    def is_work_left(self):
        return False
