"""The time to load a home, and the memory that it then holds, by number of bots."""

import tempfile
import time
import tracemalloc
from pathlib import Path

from wakeful.config.home import load_home
from wakeful.config.starter import PROFILE, settings_text, write_new
from wakeful.core.settings import ModelSettings

for bots in (100, 10_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder)
        write_new(path / "wakeful.yaml", settings_text(ModelSettings("openai", "m")))
        for number in range(bots):
            write_new(path / "bots" / f"bot{number}.yaml", PROFILE)
        start = time.process_time()
        load_home(path)
        seconds = time.process_time() - start
        tracemalloc.start()
        home = load_home(path)
        held, peak = (size / 1e6 for size in tracemalloc.get_traced_memory())
        tracemalloc.stop()
        print(f"{bots} bots: {seconds * 1000:.0f} ms of CPU, {held:.1f} MB held, {peak:.1f} peak")
