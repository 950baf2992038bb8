"""The homes that simulated Hosts run on. Their bounds are small, so that short runs meet them."""

from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from support.rig import MODEL, write_home

from wakeful.config.home import load_home
from wakeful.tools.kits import Kits

HOMES = 24
BOTS = "ada", "bob"
CONVERSATIONS = "dm", "dm", "dm", "chat:1", "chat:2"
REPOSITORY = "https://forge.example/acme/shop"
TOPICS = "ci.failed", "ci.passed", "ci.passed", "log.line", "metric", "other"

_folder = TemporaryDirectory(prefix="wakeful-simulation-")


def _policy(random):
    after = {"count": random.choice([2, 3, 8]), "seconds": random.choice([30, 3600])}
    rules = [
        {"match": {"topic": "ci.failed"}, "wake": "now"},
        {"match": {"topic": "ci.*"}, "wake": "digest", "after": after},
        {"match": {"topic": "log.*"}, "wake": "silent"},
        {"match": {"topic": "metric"}, "wake": "passive"},
    ]
    if random.random() < 0.2:
        kind, wake = random.choice(["notice", "report"]), random.choice(["now", "digest"])
        rules.append({"match": {"kind": kind}, "wake": wake})
    return [rule | {"name": f"rule-{n}"} for n, rule in enumerate(rules) if random.random() < 0.85]


def _profile(random, forgets):
    return {
        "persona": random.choice(["You keep the build green.", "You answer briefly."]),
        "tools": {
            "shell": random.choice(["ask", "ask", "ask", "allow", "deny"]),
            "read_file": random.choice(["allow", "ask"]),
        },
        "model": random.choice(["default", "default", ["default", "spare"]]),
        "web": {"search": {"provider": "searxng", "url": "http://127.0.0.1:9"}},
        "policy": _policy(random),
        "retention_days": random.choice([None, None, None, 0.5]) if forgets else None,
        "budget": {"tokens_per_day": random.choice([30_000, 100_000, 10_000_000, 10_000_000])},
        "limits": {
            "parallel_turns": random.choice([1, 2, 4]),
            "turn_steps": random.choice([4, 50]),
            "assignment_steps": random.choice([6, 300]),
            "chain_turns": random.choice([2, 4, 50]),
            "harvest_sources": random.choice([2, 5, 100]),
            "harvest_tokens": random.choice([400, 20_000]),
            "approval_seconds": random.choice([300, 86400]),
        },
    }


def _for_tickets(profile, random, bots):
    ticket_tools = "create_ticket", "delegate_ticket", "close_ticket", "merge"
    profile["tools"] |= dict.fromkeys(ticket_tools, "allow")
    profile["tickets"] = {"flows": ["coder-review"], "see_all_in": ["*"]}
    if random.random() < 0.4:
        profile["tickets"]["check"] = "make test"
    profile["limits"]["review_rounds"] = random.choice([1, 5])
    profile["budget"]["tokens_per_day"] *= 10


def _for_forges(profile, random, bots):
    _for_tickets(profile, random, bots)
    forge = {"type": "gitea", "url": REPOSITORY, "token_env": "FORGE_TOKEN", "authors": ["Alice"]}
    if random.random() < 0.9:
        profile["tickets"]["forge"] = forge


def _for_reach(profile, random, bots):
    chat = {"type": "telegram", "token_env": "CHAT_TOKEN", "owners": ["1"], "chats": ["2"]}
    profile["channels"] = {"chat": chat | {"split_at": 2000, "give_up_seconds": 600}}
    profile["send_to"] = ["chat:2", *(f"bot:{bot}" for bot in bots)]
    profile["limits"]["chain_turns"] = random.choice([1, 2, 50])
    seconds, is_plain = random.choice([600, 20_000]), random.random() < 0.3
    profile["schedules"] = [
        {"name": "poll", "every_seconds": seconds, "text": "Look."},
        {"name": "daily", "cron": "5 12 * * *", "text": "Noon.", "plain": is_plain},
    ][: random.randint(1, 2)]
    profile["policy"][:0] = [
        {"name": "cool", "match": {"topic": "other"}, "wake": "now", "cooldown_seconds": 100},
        {"name": "last", "match": {"kind": "event", "topic": "metric"}, "wake": "passive"}
        | {"coalesce": ["topic"], "route": "dm", "route_outsiders": True},
    ]


def _for_watches(profile, random, bots):
    every = {"every_seconds": random.choice([60, 600, 30_000]), "text": "Tell me."}
    profile["watches"] = [
        every | {"name": "news", "feed": "https://example.org/feed"},
        every | {"name": "disk", "command": "df"},
    ][: random.randint(1, 2)]


def _for_agents(profile, random, bots):
    profile["models"] = {"worker": "agent"}


ADDITIONS = {
    "agents": _for_agents,
    "tickets": _for_tickets,
    "forges": _for_forges,
    "reach": _for_reach,
    "watches": _for_watches,
}


@cache
def setup(number, bots, forgets, subject):
    """The same home for the same number, in every process."""
    random = Random(f"home {number}")
    window, calls = random.choice([9000, 12_000, 128_000]), random.choice([1, 2, 64, 64])
    settings = {
        "max_running_assignments": random.choice([1, 1, 2, 8]),
        "models": {
            name: MODEL | {"model": name, "context_tokens": window, "max_calls": calls}
            for name in ("default", "spare")
        },
        "budget": {"tokens_per_day": random.choice([None, None, None, 400_000])},
        "retry": {"tries_before_hold": random.choice([1, 2, 4])},
        "door": {"max_pending": random.choice([6, 100_000, 100_000])},
    }
    if subject == "agents":
        settings["models"]["agent"] = {"provider": "acp", "model": "a", "agent": {"command": ["a"]}}
    profiles = {bot: _profile(random, forgets) for bot in bots}
    for profile in profiles.values() if subject else ():
        ADDITIONS[subject](profile, random, bots)
    path = Path(_folder.name) / "-".join([str(number), str(forgets), subject, *bots])
    return Kits(load_home(write_home(path, settings, **profiles)))
