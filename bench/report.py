"""The figures as Markdown tables."""

import statistics
from collections.abc import Iterable, Iterator

PEERS = {
    "langgraph": "LangGraph",
    "dbos_sqlite": "DBOS, SQLite",
    "dbos_postgres": "DBOS, PostgreSQL",
    "temporal": "Temporal",
}
EXCHANGE_PEERS = {
    "langgraph": "LangGraph",
    "pydantic_ai": "Pydantic AI, SQLite",
    "pydantic_pg": "Pydantic AI, PostgreSQL",
    "nanobot": "nanobot",
}
BARE_CLIENTS = {"openai": "The `openai` SDK alone", "aiohttp": "aiohttp alone"}
EXCHANGES = {"paced": "Chunks at 100 a second", "at_once": "Chunks at once"}
STREAMS = {
    "idle_ms": "A new message reaches its model, on the idle Host, median ms",
    "busy_ms": "The same, while all stream",
    "worst_busy_ms": "The slowest of those",
    "late_seconds": "The last reply is late by, s",
    "cpu_percent": "% of a core",
    "own_mib": "The Host's own memory while all stream, MiB",
    "peak_mib": "Its peak with the journal's mapped pages, MiB",
}
ON_POSTGRES = {"dbos": "DBOS", "wakeful": "Wakeful", "wakeful_lmdb": "Wakeful, on LMDB alone"}
THROUGH_HTTP = "admissions_32", "admissions_1", "wake_ms", "round_trips_1", "round_trips_32"
# Each work's title, and whether more is better.
WORKS = {
    "admissions_32": ("Admissions a second, 32 senders", True),
    "admissions_1": ("Admissions a second, 1 sender", True),
    "wake_ms": ("Send to first model call, median ms", False),
    "round_trips_1": ("Round trips a second, 1 bot", True),
    "round_trips_32": ("Round trips a second, 32 bots", True),
    "start_seconds": ("Start to ready, 100 bots, s", False),
    "idle_mib": ("100 idle bots, MiB", False),
    "idle_cpu_percent": ("100 idle bots, % of a core", False),
}
PROFILED = {
    "round_trips_32": "Round trip, 32 bots",
    "round_trips_1": "Round trip, 1 bot",
    "admissions_32": "Admission, 32 senders",
    "admissions_1": "Admission, 1 sender",
}


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] + ["---:"] * (len(heads) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def ours(figures: dict) -> dict[str, float]:
    return figures.get("core", {}) | figures.get("rest", {})


def theirs(figures: dict, work: str) -> dict[str, float]:
    return {PEERS[name]: it[work] for name, it in figures.get("peers", {}).items() if work in it}


def lead(figures: dict, work: str, value: float | None) -> str:
    """How many times better than the best peer."""
    others = theirs(figures, work).values()
    if not (others and all(others) and value):
        return ""
    return f"{value / max(others) if WORKS[work][1] else min(others) / value:.2g}x"


def _comparison(figures: dict) -> str:
    names = list(dict.fromkeys(name for work in WORKS for name in theirs(figures, work)))
    rows = []
    for work, (title, _) in WORKS.items():
        own = ours(figures).get(work)
        others = [number(theirs(figures, work).get(name)) for name in names]
        rows.append([title, *others, number(own), lead(figures, work, own)])
    return table(["Work", *names, "Wakeful", "Lead"], rows)


def exchange_ms(figures: dict, mode: str, names: dict[str, str]) -> dict[str, float]:
    found = figures["exchange"][mode]
    return {title: found[name]["cpu_ms"] for name, title in names.items() if name in found}


def _exchanges(figures: dict) -> str:
    names = {"wakeful": "Wakeful"} | EXCHANGE_PEERS | BARE_CLIENTS
    columns = [exchange_ms(figures, mode, names) for mode in EXCHANGES]
    rows = [[title, *(number(it[title]) for it in columns)] for title in columns[0]]
    peers = [exchange_ms(figures, mode, EXCHANGE_PEERS).values() for mode in EXCHANGES]
    if all(peers):
        leads = (min(it) / own["Wakeful"] for it, own in zip(peers, columns, strict=True))
        rows.append(["Lead over the best peer", *(f"{it:.3g}x" for it in leads)])
    return table(["CPU for one exchange, ms", *EXCHANGES.values()], rows)


def _on_postgres(rates: dict[str, list[float]]) -> str:
    rows = []
    for name, title in ON_POSTGRES.items():
        median, span = statistics.median(rates[name]), (min(rates[name]), max(rates[name]))
        ratio = median / statistics.median(rates["dbos"])
        rows.append([title, number(median), " to ".join(map(number, span)), f"{ratio:.2g}x"])
    return table(["Round trips a second on one PostgreSQL", "Median", "Runs", "Lead"], rows)


def _others(figures: dict) -> Iterator[tuple[str, float]]:
    if core := figures.get("core"):
        yield "Bare LMDB, single-record commits a second", core["lmdb_commits"]
        yield (
            "Admissions, 1 sender, as % of that",
            100 * core["admissions_1"] / core["lmdb_commits"],
        )
        yield "Admissions a second, 32 senders, each with a key", core["admissions_32_keyed"]
        yield "Send to first model call beside 1,000 waiting Assignments, ms", core["wake_ms_busy"]
        for which, bot in ("other", "another bot"), ("same", "the same bot"):
            yield (
                f"Send to first model call in a flood of events for {bot}, ms",
                core[f"wake_ms_flood_{which}"],
            )
    if http := figures.get("http"):
        for work in THROUGH_HTTP:
            yield f"Through HTTP: {WORKS[work][0].lower()}", http[work]
        yield "aiohttp with an empty handler, 32 senders, a second", http["empty_requests_32"]
    if crowd := figures.get("idle_bots"):
        yield "10,000 bots: start to ready, s", crowd["start_seconds"]
        yield "10,000 idle bots: MiB", crowd["idle_mib"]
        yield "10,000 idle bots: threads", crowd["threads"]
        yield "10,000 idle bots: % of a core", crowd["idle_cpu_percent"]
    for name, ms in figures.get("commands", {}).items():
        yield "A bare interpreter, ms" if name == "python" else f"`wakeful {name}`, ms", ms
    for name, value in figures.get("long_life", {}).items():
        yield f"5,000 Turns on a 16,000-token window: {name}", value


def markdown(figures: dict) -> str:
    tables = [_exchanges(figures)] if "exchange" in figures else []
    if streams := figures.get("streams"):
        rows = (
            [title, *(number(it[key]) for it in streams.values())] for key, title in STREAMS.items()
        )
        tables.append(table(["1,000 streams", *(f"{it} chunks a second" for it in streams)], rows))
    if {"core", "rest", "peers"} & set(figures):
        tables.append(_comparison(figures))
    if rates := figures.get("postgres"):
        tables.append(_on_postgres(rates))
    if others := [[name, number(value)] for name, value in _others(figures)]:
        tables.append(table(["Measure", "Figure"], others))
    if parts := figures.get("parts"):
        names = parts["round_trips_32"]
        rows = ([name, *(number(parts[work][name]) for work in PROFILED)] for name in names)
        tables.append(table(["Part, µs", *PROFILED.values()], rows))
    if history := figures.get("history"):
        rows = ([name, *map(number, (a, b, b / a))] for name, (a, b) in history.items())
        tables.append(table(["Growth with history", "Small", "Large", "Ratio"], rows))
    for size, features in figures.get("features", {}).items():
        rows = ([name, *map(number, times)] for name, times in features.items())
        tables.append(table([f"With {size}", "ms", "At ten times that"], rows))
    return "\n\n".join(tables)
