"""SIGKILL at random moments, on the real daemon under load, and an audit of what is left."""

import http.client
import re
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

from simulation.ledger import Ledger
from support.daemon import WAKEFUL, Daemon, ModelServer, until
from support.rig import report, together

from wakeful.core.kernel.record import Commit
from wakeful.models.scripted import call, say
from wakeful.store.journal import Store, journal_folder

SENDERS = 4
# Far above what the load reaches, so that no bound ends a Turn.
ROOMY = {
    "budget": {"tokens_per_day": 10**12},
    "limits": {"turn_steps": 10**6, "chain_turns": 10**6, "step_calls": 10**6},
    "policy": [
        {"name": "few", "match": {"kind": "event"}, "wake": "digest", "after": {"count": 5}}
    ],
}
BOTS = {"ada": ROOMY | {"tools": {"shell": "allow"}}, "bob": ROOMY}


def answer(ask):
    """It keeps no count of what it has done, so it repeats whatever it is shown twice."""
    if not ask.tools:
        return say("A summary.")
    if ask.from_assignment:
        name = ask.request.entries[0].text.split()[0]
        if ask.step == 1:
            is_unknown = "outcome unknown" in str(ask.results)
            return report("completed", f"{'unknown' if is_unknown else 'ran'}:{name}")
        return say("bye") if ask.step else call("shell", command=f"echo {name} >> runs; sleep 0.05")
    questions, jobs = (re.findall(rf"{kind} (\d+-\d+)", ask.news) for kind in ("question", "job"))
    calls = [call("send_message", text=f"answer:{name}") for name in questions]
    calls += [call("create_assignment", title=name, instructions=name) for name in jobs]
    return together(*calls) if calls else say("noted")


class Load:
    """Clients that repeat each request, with its key, until it is acknowledged."""

    def __init__(self, daemon, seed, pause_seconds=0.1):
        self._pause_seconds = pause_seconds
        self.daemon, self.seed, self.acknowledged = daemon, seed, {}
        self.is_sending, self.is_over = True, threading.Event()

    def _request(self, method, path, body=None, key=None):
        while not self.is_over.is_set():
            try:
                status, found, _ = self.daemon.request(method, path, body, {"Idempotency-Key": key})
            except (OSError, http.client.HTTPException):
                self.is_over.wait(0.05)
            else:
                assert status == 200, (path, status, found)
                return found
        return None

    def send(self, sender):
        random = Random(f"{self.seed} {sender}")
        for number in count():
            bot, kind = random.choice([*BOTS]), random.choice(["question", "event"] * 3 + ["job"])
            text = f"{kind} {sender}-{number}"
            path, more = ("events", {"topic": "load"}) if kind == "event" else ("messages", {})
            if source := self._request(
                "POST", f"/v1/bots/{bot}/{path}", {"text": text} | more, text
            ):
                self.acknowledged[source["id"]] = text
            if self.is_over.wait(random.uniform(0, self._pause_seconds)) or not self.is_sending:
                return

    def approve(self):
        while not self.is_over.wait(0.05):
            for it in (self._request("GET", "/v1/approvals?state=pending") or {"items": ()})[
                "items"
            ]:
                self._request("POST", f"/v1/approvals/{it['id']}", {"decision": "allow"}, it["id"])


def soak(folder, kills, seed):
    """Gives the figures. Raises if anything was lost or repeated."""
    model = ModelServer()
    model.script, daemon = answer, Daemon(folder, model)
    daemon.configure({"max_running_assignments": 10_000}, **BOTS)
    load = Load(daemon, seed)
    with ThreadPoolExecutor(SENDERS + 1) as threads:
        try:
            approver = threads.submit(load.approve)
            senders = [threads.submit(load.send, sender) for sender in range(SENDERS)]
            _kill_again_and_again(daemon, kills, Random(seed))
            daemon.start()
            load.is_sending = False
            for sender in senders:
                sender.result()
            until(lambda: approver.done() or is_at_rest(daemon), "all work to end", 600)
            load.is_over.set()
            approver.result()
            assert daemon.stop() == 0
        finally:
            load.is_over.set()
            daemon.kill()
            model.shutdown()
            model.server_close()
    assert not model.faults and "Traceback" not in daemon.log.read_text(), daemon.log
    verified = daemon.cli("journal", "verify")
    assert verified.returncode == 0, verified
    return {"kills": kills} | audit(daemon.home, load.acknowledged, [daemon.home])


def _kill_again_and_again(daemon, kills, random):
    start_seconds = 0
    for _ in range(kills):
        if start_seconds and random.random() < 0.25:
            # In the middle of a start. Not twice running, which rule 21 would count against Turns.
            with daemon.log.open("ab") as log:
                daemon.process = subprocess.Popen([WAKEFUL, "serve"], env=daemon.env, stderr=log)
            time.sleep(random.uniform(0, start_seconds))
            start_seconds = 0
        else:
            began = time.monotonic()
            daemon.start()
            start_seconds = time.monotonic() - began
            daemon.model.asks.clear()
            until(lambda: daemon.model.asks, "a model call")
            time.sleep(random.uniform(0, 1))
        daemon.kill()


def is_at_rest(daemon):
    """Assignments are read first, since the end of one wakes a Turn."""
    for bot in BOTS:
        activities = {it["activity"] for it in daemon.items(f"/v1/bots/{bot}/assignments")}
        if (
            activities - {"idle", "failed"}
            or daemon.items(f"/v1/bots/{bot}/inbox?state=pending", wake="now")
            or daemon.items(f"/v1/bots/{bot}/inbox?state=observed")
        ):
            return False
    return True


def audit(home, acknowledged, homes_that_ran):
    with Store(journal_folder(home)) as store:
        records = list(store.history())
    ledger = Ledger()
    ledger.read(Commit(records))
    texts = Counter(record.text for record in records if record.type != "request_sent")
    files = [file for it in homes_that_ran for file in it.glob("workspaces/*/runs")]
    runs = Counter(name for file in files for name in file.read_text().split())
    # Rule 21 ends a Turn that four kills in a row have interrupted, and a person is told.
    given_up = sum(r.type == "turn_ended" and r.fact.state != "succeeded" for r in records)
    undone = 0
    for id, text in acknowledged.items():
        seq, (kind, name) = int(id.removeprefix("src_")), text.split()
        assert records[seq - 1].text == text and texts[text] == 1, f"{text} is lost or repeated"
        done = texts[f"answer:{name}"] + texts[f"ran:{name}"] + texts[f"unknown:{name}"]
        assert max(done, texts[name]) <= 1, f"{text} was answered twice"
        assert texts[f"ran:{name}"] <= runs[name] <= 1, f"{text} ran {runs[name]} times"
        if kind != "event" and not done:
            was_told = ledger.sources[seq].state == "needs_repair" or (texts[name] and given_up)
            assert was_told, f"{text} was never answered"
            undone += 1
    kinds = Counter(record.type for record in records)
    return {
        "Facts": len(records),
        "Sources acknowledged": len(acknowledged),
        "Turns": kinds["turn_started"],
        "Turns resumed": kinds["turn_resumed"],
        "shell calls run": runs.total(),
        "calls with outcome unknown": sum(text.startswith("unknown:") for text in texts),
        "Turns ended after four kills in a row": given_up,
        "requests that those left for a person": undone,
    }
