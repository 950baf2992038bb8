"""What befalls a Host that is left alone: its clock jumps, and its duties meet passing faults."""

import errno

from simulation.ledger import DAY_SECONDS


class Passing(OSError):
    pass


class Mishaps:
    def __init__(self, simulation):
        self.simulation, self.random = simulation, simulation.random
        self.error_seconds = 0
        # How many more duties are to fail.
        self.faults_left = 0

    def jump_clock(self):
        """The clock goes wrong or is put right, while the Host runs or while it is down."""
        simulation, random = self.simulation, self.random
        size = random.choice([120, 2 * DAY_SECONDS, 365 * DAY_SECONDS])
        seconds = -self.error_seconds or random.choice([size, -size])
        self.error_seconds += seconds
        simulation.flush()
        # A Host's steady clock tells it how much time had passed before the jump.
        simulation.engine.move_to(simulation.now)
        simulation.now += seconds
        simulation.checks.clock_was_set(seconds)
        if random.random() < 0.3:
            simulation.start()
        else:
            simulation.engine.move_to(simulation.now, passed_seconds=0)
            simulation.is_unsettled = True
        simulation.flush()

    def break_duties(self):
        self.faults_left = self.random.choice([1, 1, 3, 20])

    def settle(self, engine, now):
        """A duty fails just after a Fact or an effect, with its work half done."""
        if not self.faults_left:
            return engine.settle(now)
        world = engine.world
        world.emit, world.do = self._failing(world.emit), self._failing(world.do)
        try:
            return engine.settle(now)
        finally:
            del world.emit, world.do
            engine.faults[:] = [it for it in engine.faults if not isinstance(it, Passing)]

    def _failing(self, method):
        def failing(*arguments, **keywords):
            result = method(*arguments, **keywords)
            if self.faults_left and self.random.random() < 0.5:
                self.faults_left -= 1
                raise Passing(errno.EMFILE, "Too many open files")
            return result

        return failing
