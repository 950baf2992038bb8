"""A year of examples/assistant and examples/ci-watcher in one Host, and what it cost the owner."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import yaml
from soak.year_life import HOUR_SECONDS, LONGEST_BACKOFF_SECONDS, OWNER_HOURS, OWNER_ID, START
from support.daemon import WAKEFUL, free_port
from support.rig import write_home
from support.webhooks import SECRET

from wakeful.core.alerts.rows import ALERTS
from wakeful.store.journal import Store, journal_folder

TESTS = Path(__file__).resolve().parents[1]
# An outage's last message may wait for a watch's next look, or for the owner.
AFTERMATH_HOURS = 12
# Bounded caches fill in this time after a start.
WARMING_DAYS = 60
FLAT = 1.05


class Outage(NamedTuple):
    kind: str
    hours: range


class Plan(NamedTuple):
    days: int
    outages: list[Outage]
    # The hours in which the Host is killed, as it answers the owner.
    kills: list[int]
    page_port: int = 0


def outage(kind, day, hour, hours):
    return Outage(kind, range(day * 24 + hour, day * 24 + hour + hours))


# The kills come early, two of them in outages, so that one long life can show a leak.
YEAR = Plan(
    days=365,
    outages=[
        outage("model", 5, 10, 3),
        outage("chat", 12, 8, 3),
        outage("model", 20, 6, 60),
        outage("page", 35, 0, 60),
        outage("credit", 45, 13, 50),
        outage("model", 79, 19, 30),
        # The weekly reminder waits for longer than `give_up_seconds`.
        outage("chat", 98, 6, 64),
        outage("model", 170, 19, 30),
        outage("credit", 230, 8, 5),
        outage("page", 280, 0, 30),
        outage("model", 340, 7, 6),
    ],
    kills=[day * 24 + 15 for day in (2, 9, 16, 21, 27, 33, 40, 46, 53, 59)],
)
FEW_DAYS = Plan(2, [outage("model", 0, 8, 3), outage("chat", 1, 7, 1)], kills=[9])


def write_examples(folder, page_port):
    ada, ci = (
        yaml.safe_load((TESTS.parent / "examples" / it).read_text())
        for it in ("assistant/bots/ada.yaml", "ci-watcher/bots/ci.yaml")
    )
    ada["channels"]["telegram"]["owners"] = [OWNER_ID]
    ada["web"] = {"hosts": [f"127.0.0.1:{page_port}"]}
    url = f"http://127.0.0.1:{page_port}/price"
    ada["watches"] = [{"name": "price", "every_seconds": 4 * 3600, "url": url, "text": "Tell me."}]
    # The sandbox would hide the stand-in for `gh`.
    ci["shells"]["github"]["sandbox"] = "none"
    (folder / "gh").write_text("#!/bin/sh\necho FAILED test_rounding\n")
    (folder / "gh").chmod(0o755)
    # The room on the machine that runs this must raise no Alert.
    settings = {"backups": {"every_seconds": 7 * 86400, "keep": 4}, "disk": {"low_mib": 1}}
    settings["retry"] = {"max_seconds": LONGEST_BACKOFF_SECONDS}
    return write_home(folder / "home", settings, ada=ada, ci=ci)


def play(folder, plan):
    folder.mkdir(parents=True, exist_ok=True)
    plan = plan._replace(page_port=free_port())
    home = write_examples(folder, plan.page_port)
    env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(TESTS)}
    env |= {"GITHUB_HOOK_SECRET": SECRET, "GH_TOKEN": "stand-in-token", "WAKEFUL_HOME": str(home)}
    log = folder / "host.log"
    for first_hour, last in zip([0, *(it + 1 for it in plan.kills)], [*plan.kills, 0], strict=True):
        with log.open("ab") as errors:
            command, given = [sys.executable, "-m", "soak.year_life"], (folder, plan, first_hour)
            life = subprocess.run(command, input=pickle.dumps(given), env=env, stderr=errors)
        assert life.returncode == (-signal.SIGKILL if last else 0), log.read_text()[-3000:]
    assert "Traceback" not in log.read_text(), log
    subprocess.run([WAKEFUL, "journal", "verify"], env=env, check=True, capture_output=True)


def noted(folder, kind):
    return [json.loads(line) for line in (folder / f"{kind}.jsonl").read_text().splitlines()]


def is_answer(message):
    """The owner wrote to a bot that is held (rule 11), or had a lost message sent again."""
    return message.fact.conversation != "dm" or message.text.startswith("Cleared: msg_")


def check_messages(records, plan):
    """All that the Host said unasked must belong to an outage, and be within that one's share."""
    said = [
        it
        for it in records
        if it.type == "message_sent" and it.fact.author == "system" and not it.fact.approval
        if not it.text.startswith("The week is over")
    ]
    figures = Counter()
    for kind, hours in plan.outages:
        span = range(hours.start, hours.stop + AFTERMATH_HOURS)
        its = [it for it in said if int((it.at - START) // HOUR_SECONDS) in span]
        reminders = [it for it in its if it.text.startswith("Still open")]
        shown = kind, hours, [(round((it.at - START) / HOUR_SECONDS, 1), it.text) for it in its]
        answers = list(filter(is_answer, its))
        told = len(its) - len(reminders) - len(answers)
        assert told == 2 and len(reminders) <= len(hours) // 24 and len(answers) <= 1, shown
        said = [it for it in said if it not in its]
        figures.update({"outages": 1, "messages about them": told})
        figures.update(
            {"daily reminders": len(reminders), "answers to the owner in them": len(answers)}
        )
    assert not said, [it.text for it in said]
    return figures


def check_memory(days, plan):
    """Compares means, since a transcript grows and is compacted again and again."""
    warm = [it for it in days if it["day"] >= max(plan.kills) // 24 + WARMING_DAYS]
    figures = {}
    for name in ("heap_kib", "blocks", "open_files") if warm else ():
        third = len(warm) // 3
        early, late = (
            sum(it[name] for it in part) // third for part in (warm[:third], warm[-third:])
        )
        assert late <= early * FLAT, f"{name} grew from {early} to {late}"
        for part, figure in (warm[:third], early), (warm[-third:], late):
            figures[f"{name}, days {part[0]['day'] + 1} to {part[-1]['day'] + 1}"] = figure
    return figures


def audit(folder, plan):
    with Store(journal_folder(folder / "home")) as store:
        records = list(store.history())
        assert not store.live_rows(ALERTS), "an Alert is still open"
    replies = [it.text for it in records if it.type == "message_sent" and it.fact.author == "bot"]
    answered = sorted(map(int, re.findall(r"answer:(\d+)", " ".join(replies))))
    asked = [hour for hour in range(plan.days * 24) if hour % 24 in OWNER_HOURS]
    assert answered == asked, "a question was lost or answered twice"
    on_phone = [it["id"] for it in noted(folder, "phone")]
    assert len(on_phone) == len(set(on_phone)), "a message reached the phone twice"
    searches = noted(folder, "searches")
    assert not any(it["found"] for it in searches), searches
    days, kinds = noted(folder, "days"), Counter(it.type for it in records)
    return {
        "days": plan.days,
        "kills": len(plan.kills),
        "reloads": len(noted(folder, "reloads")),
        "texts forgotten, and gone in a day": len(searches),
        "Facts": len(records),
        "Sources": kinds["source_admitted"],
        "Turns": kinds["turn_started"],
        "replies": len(replies),
        "approvals": kinds["approval_asked"],
        **check_messages(records, plan),
        **check_memory(days, plan),
        **{f"{part} at the end, KiB": size >> 10 for part, size in days[-1]["disk_bytes"].items()},
    }


def soak(folder, plan=YEAR):
    """Gives the figures. Raises if memory grew, or if the owner heard too much or too little."""
    play(folder, plan)
    return audit(folder, plan)
