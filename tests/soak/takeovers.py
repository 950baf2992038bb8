"""Takeovers between two real Hosts on a real PostgreSQL, under load, and an audit of the end."""

import re
import signal
import subprocess
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count, cycle, islice
from random import Random
from statistics import median

import psycopg
from soak import kills
from support.chat_host import QUICK, profile_on
from support.daemon import ModelServer, until
from support.postgres import Peer, run_sql, running_postgres
from support.servers.link import Link
from support.servers.telegram import TelegramServer

from wakeful.models.scripted import say
from wakeful.store.journal import Store, journal_folder

# A cut is the quickest, and the one that brings two leaders closest to each other.
FAULTS = "kill", "cut", "freeze", "restart", "cut"
PAUSE_SECONDS = 0.6
CHAT_SECONDS = 1.5
EXIT_SECONDS = 15
# Python runs this as it starts, so the product needs no switch that takes its fence out.
WITHOUT_FENCE = """
from wakeful.store.postgres import lease
for name, it in list(vars(lease).items()):
    if isinstance(it, str):
        setattr(lease, name, it.replace(" AND epoch = %(epoch)s", ""))
"""


def answer(ask):
    names = re.findall(r"chat (\d+)!", ask.news) if ask.tools and not ask.from_assignment else []
    return say(f"reply: {' '.join(names)}") if names else kills.answer(ask)


class EitherHost:
    """A client that takes any Host, and takes a 503 as it takes a broken connection."""

    def __init__(self, hosts, seed):
        self._hosts, self._random = hosts, Random(seed)

    def request(self, *arguments):
        found = self._random.choice(self._hosts).request(*arguments)
        if found[0] == 503:
            raise ConnectionError
        return found


class Pair:
    def __init__(self, parts, folder, model, chat, is_fenced):
        self.database = parts.enter_context(running_postgres(syncs=True))
        self.links, self.model = {}, model
        folder.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text("" if is_fenced else WITHOUT_FENCE)
        bots = kills.BOTS | {"cy": kills.ROOMY | profile_on(chat)}
        for name in "first", "second":
            link = parts.enter_context(closing(Link(self.database.port)))
            host = Peer(folder / name, model, f"postgresql://postgres@127.0.0.1:{link.port}")
            host.configure(QUICK | {"max_running_assignments": 10_000}, **bots)
            host.env |= chat.env | {"PYTHONPATH": str(folder)}
            parts.callback(host.kill)
            self.links[host.start()] = link
        self.leader, self.standby = self.hosts = list(self.links)
        parts.push(self._name_stopped_hosts)

    def _name_stopped_hosts(self, _, error, __):
        """A Host that stops first shows as a refused connection, and says why as it exits."""
        for host in self.hosts if isinstance(error, Exception) else ():
            with suppress(subprocess.TimeoutExpired):
                if host.process.wait(EXIT_SECONDS) > 0:
                    error.add_note(f"A Host stopped: {host.log.read_text().splitlines()[-1]}")

    def epoch(self):
        try:
            return run_sql(self.database.url(), "SELECT epoch FROM wakeful_homes")[0][0]
        except psycopg.OperationalError:
            return 0

    def settle(self, random):
        """Waits for work to flow, and loses the answer to one commit on the way."""
        until(lambda: all(map(self._is_healthy, self.hosts)), "both Hosts to be healthy")
        self.links[self.leader].lose_answer_to(b"source_admitted")
        self.model.asks.clear()
        until(lambda: self._is_healthy(self.leader) and self.model.asks, "a model call")
        time.sleep(random.uniform(0.1, 0.6))
        # On a starved machine even that can cost the leader its place.
        self.leader, self.standby = until(self._roles, "one leader and one standby", 20)

    def _roles(self):
        by_role = {it.role(): it for it in self.hosts if self._is_healthy(it)}
        return len(by_role) == 2 and (by_role["leader"], by_role["standby"])

    def _is_healthy(self, host):
        assert host.process.poll() is None, f"a Host stopped:\n{host.log.read_text()[-1000:]}"
        return host.request("GET", "/healthz")[0] == 200

    def take_over(self, fault, random):
        """Gives the seconds from the fault, or from the database's return, until the next leads."""
        old, new, link, epoch = self.leader, self.standby, self.links[self.leader], self.epoch()
        if fault == "kill":
            old.process.kill()
        elif fault == "freeze":
            old.process.send_signal(signal.SIGSTOP)
        elif fault == "cut":
            link.cut()
        else:
            self.database.stop(as_a_crash=random.random() < 0.5)
            # A leader that found the database again in time would simply go on.
            link.cut()
            self.database.start()
        began = time.monotonic()
        if fault != "kill":
            # The old leader comes back at the worst moment, which is before the new one writes.
            with psycopg.connect(self.database.url(), autocommit=True) as watch:
                ask = "SELECT FROM wakeful_homes WHERE epoch > %s"
                until(lambda: watch.execute(ask, [epoch]).rowcount, "a new epoch")
            link.mend()
            old.process.send_signal(signal.SIGCONT)
        until(lambda: self._is_healthy(new) and new.role() == "leader", "the standby to lead")
        seconds = time.monotonic() - began
        if fault == "kill":
            old.restart()
        self.leader, self.standby = new, old
        return seconds


def soak(folder, takeovers, seed, is_fenced=True):
    """Gives the figures. Raises if anything was lost or repeated, or if a Host stopped."""
    random, times, said = Random(seed), defaultdict(list), []
    with ExitStack() as parts:
        model = parts.enter_context(ModelServer())
        parts.callback(model.shutdown)
        model.script, chat = answer, parts.enter_context(TelegramServer())
        threads = parts.enter_context(ThreadPoolExecutor(kills.SENDERS + 2))
        pair = Pair(parts, folder, model, chat, is_fenced)
        load = kills.Load(EitherHost(pair.hosts, seed), seed, PAUSE_SECONDS)
        parts.callback(load.is_over.set)

        def talk():
            for number in count():
                said.append(f"chat {number}!")
                chat.say(chat.owner, said[-1])
                if load.is_over.wait(CHAT_SECONDS) or not load.is_sending:
                    return

        approver = threads.submit(load.approve)
        senders = [threads.submit(load.send, sender) for sender in range(kills.SENDERS)]
        senders.append(threads.submit(talk))
        for fault in islice(cycle(FAULTS), takeovers):
            pair.settle(random)
            times[fault].append(pair.take_over(fault, random))
        pair.settle(random)
        load.is_sending = False
        for sender in senders:
            sender.result()
        until(lambda: approver.done() or kills.is_at_rest(pair.leader), "all work to end", 600)
        until(lambda: _has_dealt_with(pair.leader, said), "the last chat message")
        left = _left_for_a_person(pair.leader)
        load.is_over.set()
        approver.result()
        assert pair.standby.stop() == 0 and pair.leader.stop() == 0
        assert pair.standby.start().stop() == 0
        figures = {"takeovers": takeovers} | _audit(pair, load.acknowledged, said, chat, left)
    for fault, seconds in times.items():
        figures[f"ms to lead after a {fault}, median"] = round(1000 * median(seconds))
        figures[f"ms to lead after a {fault}, most"] = round(1000 * max(seconds))
    return figures


def _has_dealt_with(host, said):
    """The outbox is read last, since a Turn ends with its reply queued."""
    states = [it["state"] for it in host.items("/v1/bots/cy/inbox", author="human")]
    is_heard = len(states) >= len(said) and not {"pending", "observed"} & set(states)
    return is_heard and not {"queued", "sending"} & {it["state"] for it in host.items("/v1/outbox")}


def _left_for_a_person(host):
    """The chat messages whose reply may not have arrived (rule 30), or whose Turn failed."""
    unknown = _replied_to(it["text"] for it in host.items("/v1/outbox", state="unknown"))
    failed = host.items("/v1/bots/cy/inbox", author="human", state="needs_repair")
    return set(unknown), {it["text"] for it in failed}


def _replied_to(texts):
    replies = [text.split()[1:] for text in texts if text.startswith("reply:")]
    return Counter(f"chat {name}!" for names in replies for name in names)


def _audit(pair, acknowledged, said, chat, left):
    histories = []
    for host in pair.hosts:
        assert "Traceback" not in host.log.read_text(), host.log
        assert (verified := host.cli("journal", "verify")).returncode == 0, verified
        with Store(journal_folder(host.home)) as store:
            histories.append(list(store.history()))
    shorter, longer = sorted(histories, key=len)
    assert not pair.model.faults and longer[: len(shorter)] == shorter, "the copies differ"
    heard = Counter(it.text for it in longer if it.type == "source_admitted")
    assert [text for text in said if heard[text] != 1] == [], "a chat message is lost or repeated"
    replies, (unknown, failed) = _replied_to(it.text for it in chat.posted), left
    assert set(replies.values()) <= {1}, f"a reply was sent twice: {replies.most_common(1)}"
    assert not (lost := set(said).difference(replies, unknown, failed)), f"never answered: {lost}"
    figures = kills.audit(pair.standby.home, acknowledged, [it.home for it in pair.hosts])
    assert figures["shell calls run"] and replies, "the load did not reach a command or the chat"
    return figures | {
        "chat messages": len(said),
        "chat messages answered": len(replies),
        "chat replies unknown": len(unknown),
        "those that did not arrive": len(unknown.difference(replies)),
        "chat messages in need of repair": len(failed),
        "answers to commits lost": sum(link.answers_lost for link in pair.links.values()),
    }
