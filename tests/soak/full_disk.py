"""Rule 26 on a real file system: a small tmpfs, in a mount namespace that needs no root."""

import errno
import json
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

from support.daemon import Daemon, ModelServer, until
from support.rig import MODEL, together

from wakeful.models.scripted import call, say

NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount"]
MESSAGES = "/v1/bots/ada/messages"
# More than the journal has in pages that it can use again.
LONG_TEXT = "long " * 100_000


def is_possible():
    mount = [*NAMESPACE, "mount", "-t", "tmpfs", "tmpfs", "/mnt"]
    return subprocess.run(mount, capture_output=True).returncode == 0


def soak(folder):
    """Gives the figures. Raises if the rule is broken."""
    command = [*NAMESPACE, sys.executable, "-m", "soak.full_disk", str(folder)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stderr}\n{(folder / 'host.log').read_text()}"
    return json.loads(done.stdout)


class Trial:
    def __init__(self, folder):
        (folder / "home").mkdir(parents=True)
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder / "home"], check=True
        )
        self.model, self.gate = ModelServer(), threading.Event()
        self.model.script, self.daemon = self._answer, Daemon(folder, self.model)
        silent = [{"name": "bulk", "match": {"kind": "event"}, "wake": "silent"}]
        models = {"default": MODEL | {"base_url": self.model.url, "context_tokens": 10**7}}
        settings = {"shutdown_seconds": 1, "models": models, "disk": {"low_mib": 100}}
        self.daemon.configure(settings, ada={"policy": silent})
        self.filler, self.acknowledged, self.refused = folder / "home/filler", [], []

    def _answer(self, ask):
        if "slow" not in ask.news:
            return say("done")
        self.gate.wait()
        return together(call("send_message", text="went on"), text=LONG_TEXT)

    def fill(self):
        try:
            with self.filler.open("ab", buffering=0) as file:
                while True:
                    file.write(bytes(4096))
        except OSError as error:
            assert error.errno == errno.ENOSPC

    def offer(self, text, path=MESSAGES, **more):
        status, answer, _ = self.daemon.request("POST", path, {"text": text} | more)
        assert status in (200, 503), (status, answer)
        (self.acknowledged if status == 200 else self.refused).append(text)
        return status

    def stick(self):
        """Fill the disk under a Turn, whose next commit then cannot be written."""
        self.gate.clear()
        asked, told = len(self.model.asks), self._complaints()
        assert self.offer(f"slow {asked}") == 200
        until(lambda: len(self.model.asks) > asked, "the model call")
        self.fill()
        assert self.offer(f"before the commit {asked}") == 503
        said = self.daemon.said()
        self.gate.set()
        until(lambda: self._complaints() > told, "a commit to fail")
        assert self.offer(f"after the commit {asked}") == 503
        assert (len(self.model.asks), self.daemon.said()) == (asked + 1, said), "a step was taken"

    def _complaints(self):
        return self.daemon.log.read_text().count("cannot be written")

    def make_room(self, turns):
        self.filler.unlink()
        assert {turn["state"] for turn in self.daemon.turns_ended(turns)} == {"succeeded"}
        assert self.daemon.said() == ["went on", "done"] * turns

    def flood(self):
        """Sources themselves take the last of the room."""
        self.filler.write_bytes(bytes(1 << 20))
        for number in count():
            if self.offer(f"{number} {'x' * 20_000}", "/v1/bots/ada/events", topic="bulk") == 503:
                break
        self.filler.unlink()
        assert self.offer("there is room again") == 200

    def run(self):
        daemon = self.daemon.start()
        # An Alert that opened later would use the reserve, and take a stuck commit along.
        until(lambda: daemon.said("system"), "the Alert for low disk")
        self.stick()
        self.make_room(turns=1)

        self.stick()
        assert daemon.request("GET", "/healthz")[0] == 503
        daemon.process.send_signal(signal.SIGHUP)
        assert daemon.stop() == 0
        self.fill()
        daemon.start()
        assert self.offer("to a Host that started on a full disk") == 503
        assert daemon.said() == ["went on", "done"]
        self.make_room(turns=2)

        self.flood()
        daemon.turns_ended(3)
        daemon.restart()
        assert [it["text"] for it in daemon.items("/v1/bots/ada/inbox")] == self.acknowledged
        self.fill()
        daemon.post("/v1/pause")
        self.fill()
        assert daemon.cli("forget", "--bot", "ada", "--conversation", "dm").returncode == 0
        assert daemon.stop() == 0
        assert "Traceback" not in daemon.log.read_text()
        assert (verified := daemon.cli("journal", "verify")).returncode == 0, verified
        return {"Sources acknowledged": len(self.acknowledged), "refused": len(self.refused)}


if __name__ == "__main__":
    trial = Trial(Path(sys.argv[1]))
    try:
        print(json.dumps(trial.run()))
    finally:
        trial.gate.set()
        trial.daemon.kill()
