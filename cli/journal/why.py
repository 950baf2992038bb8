"""The `wakeful journal` commands that explain one thing: `show`, `why` and `prompt`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import json, to_builtins

from ...core.errors import Mistake
from ...core.prompt import Answer, Entry, Input
from ...core.sources.tables import SOURCES
from ...core.turns.tables import TURNS
from ...inspector.facts import fact_json, find_record, named, row_made_by
from ...inspector.requests import Sent, requests_of
from ...inspector.why import Step, Why
from ...inspector.why import why as chain_of
from ...store.journal import Store, journal_folder
from ..command import JSON, argument, command
from ..output import print_fields, print_json, safe
from ..times import clock
from .log import whole_number

ID = argument("id", metavar="ID", help="an id such as src_000042, or a seq")


@command(ID, JSON)
def show(arguments: Namespace) -> None:
    """Show one Fact whole, and how the thing that it made stands now."""
    with Store(journal_folder(arguments.home)) as store, store.snapshot() as reader:
        record = find_record(reader, arguments.id)
        whole = fact_json(reader, record) | {"now": named(row_made_by(reader, record))}
    if arguments.json:
        print_json(whole)
        return
    now, text = whole.pop("now") or {}, whole.pop("text")
    changed = {name: value for name, value in now.items() if name not in whole}
    fields = dict(_flat(whole | {"at": clock(record.at), "now": changed}))
    print_fields({**fields, "text": text})


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif name.endswith("_at") and value and isinstance(value, float):
            yield prefix + name, clock(value)
        elif value or (value is False and name in ("trusted", "addressed", "paused")):
            yield prefix + name, value


@command(ID, JSON)
def why(arguments: Namespace) -> None:
    """Show the chain of causes of a Source, a Turn, a message or any other Fact."""
    with Store(journal_folder(arguments.home)) as store:
        source, home = store.get(SOURCES, find_record(store, arguments.id).seq), None
        if source and source.state == "pending":
            from ...config.home import load_home

            # The home is needed only to explain a spent budget that has not yet held a Turn.
            with suppress(Mistake):
                home = load_home(arguments.home)
        with store.snapshot() as reader:
            chain = chain_of(reader, arguments.id, home)
    if arguments.json:
        print_json(to_builtins(chain))
    else:
        print(
            "\n".join(" " * indent + " ".join(safe(line).split()) for indent, line in _lines(chain))
        )


def _lines(chain: Why) -> Iterator[tuple[int, str]]:
    for index, step in enumerate(chain.steps):
        lead = "because " if index else ""
        yield (
            0,
            f"{lead}{step.id or f'seq {step.seq}'}: {step.summary}, {clock(step.at.timestamp())}",
        )
        yield from ((4, line) for line in _details(step))
        if not index and (standing := chain.standing):
            until = (
                f" At the latest: {clock(standing.until.timestamp())}." if standing.until else ""
            )
            yield 4, standing.summary + until
    if chain.goes_on_at:
        yield 0, f"The chain goes on: `wakeful journal why {chain.goes_on_at}`."


def _details(step: Step) -> Iterator[str]:
    if step.text:
        yield f"| {step.text}"
    if step.rule:
        yield f"rule {step.rule}: {step.wake}"
    by_rule: dict[str, list[str]] = {}
    for waker in step.woke_by:
        how = "retried by a person" if waker.retried else waker.wake
        by_rule.setdefault(f"rule {waker.rule} ({how})", []).append(waker.id)
    for rule, ids in by_rule.items():
        yield f"woken by {rule}: {', '.join(ids)}"
    if step.more_wakers:
        yield f"and by {step.more_wakers:,} more Sources"


@command(
    argument("turn", metavar="TURN", help="a Turn's id"),
    argument("--step", metavar="N", type=whole_number, help="only this step, in full"),
    JSON,
)
def prompt(arguments: Namespace) -> None:
    """Show what the model was sent at each step of a Turn."""
    with Store(journal_folder(arguments.home)) as store:
        turn = store.get(TURNS, find_record(store, arguments.turn).seq)
        if turn is None:
            raise Mistake(f"{arguments.turn} is not a Turn; `wakeful turns` lists their ids")
        last = None
        for sent in requests_of(store, turn, arguments.step):
            if arguments.json:
                print_json(to_builtins(sent))
            else:
                print(safe("\n\n".join(_request(sent, last))), end="\n\n")
            last = sent
    if last is None:
        raise Mistake(f"{arguments.turn} has no such step; it has had {turn.steps}")


def _request(sent: Sent, last: Sent | None) -> Iterator[str]:
    """Yield the lines of a request, or only its new entries if it extends the previous one."""
    about = "no answer is recorded, so it may not have been sent"
    if sent.usage:
        about = f"model {sent.model}, {sent.usage.input_tokens:,} input tokens"
    yield f"=== Step {sent.step}{', after a summary' if sent.after_summary else ''}: {about}"
    entries = sent.entries
    is_same = last and (last.system, last.tools) == (sent.system, sent.tools)
    if last and is_same and entries[: len(last.entries)] == last.entries:
        yield f"All of step {last.step}, and then:"
        entries = entries[len(last.entries) :]
    else:
        yield f"--- system\n{sent.system}"
        yield "--- tools\n" + "\n".join(json.encode(tool).decode() for tool in sent.tools)
    yield from map(_entry, entries)


def _entry(entry: Entry) -> str:
    if isinstance(entry, Input):
        return "\n".join(["--- user", entry.text, *(f"[{it.media_type}]" for it in entry.images)])
    if isinstance(entry, Answer):
        calls = (f"call {it.id}: {it.name} {it.arguments}" for it in entry.calls)
        return "\n".join(filter(None, ["--- assistant", entry.text, *calls]))
    return f"--- result of {entry.call_id}\n{entry.text}"
