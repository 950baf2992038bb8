"""The benchmark's shared measurements, on clocks and children whose figures are known."""

import asyncio
import os
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

measure = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/measure.py")))


@pytest.fixture
def spend(monkeypatch):
    """Moves the clock by 1 s for a first, cold call, and by 1/8 s for every other."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def call(sender=0):
        seconds = 0.125 if now[0] else 1
        now[0] += seconds
        return seconds

    return call


def test_a_rate_leaves_out_the_warm_up(spend):
    assert measure.rate_threads(spend, 1, 4) == 8


def test_tasks_are_rated_like_threads(spend):
    async def call(sender):
        spend()

    assert asyncio.run(measure.rate_tasks(call, 1, 4)) == 8


def test_a_median_is_in_milliseconds(spend):
    assert measure.median_ms(spend, 4) == 125


def test_a_failed_call_gives_no_rate():
    with pytest.raises(ZeroDivisionError):
        measure.rate_threads(lambda sender: 1 / 0, 4, 1)


def test_a_child_is_weighed_when_ready_and_stopped_afterwards():
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL);"
        "held = b'x' * (64 << 20); print('ready', flush=True); signal.pause()"
    )
    with measure.started([sys.executable, "-c", script]) as child:
        assert 64 < measure.resident_mib(child.pid) < 128
        assert child.pid in measure.family(os.getpid())
    with pytest.raises(measure.MeasureError, match="has ended"):
        measure.resident_mib(child.pid)


def test_a_child_that_ends_before_it_is_ready_gives_no_figure():
    failure = pytest.raises(measure.MeasureError, match="ended before")
    with failure, measure.started([sys.executable, "-c", "pass"]):
        pass


def test_one_call_is_timed_cold_and_a_typical_one_warm(spend):
    assert measure.once_ms(spend, sender=1) == 1000
    assert measure.typical_ms(spend, 1) == 125
