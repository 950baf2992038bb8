"""Loads Flows, built in and from the home's flows/, and checks their graphs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.flows.settings import Flow, FlowState
from ..core.settings.section import Name
from .files import YAML, files_in
from .problems import Keys, Problem, advice
from .tree import Node
from .typed import collecting, load, value_of

BUILT_IN = Path(__file__).with_name("flows")
VERDICTS = ("approved", "changes_requested")
Findings = Iterator[tuple[Keys, str]]


def load_flows(home: Path, problems: list[Problem]) -> dict[str, Flow]:
    """A home's Flow replaces the built-in one of its name."""
    files = files_in(BUILT_IN, YAML, problems) | files_in(home / "flows", YAML, problems)
    # A Flow that does not load keeps its name, so profiles that name it get no second error.
    flows = dict.fromkeys(files, Flow("", {}))
    for name, path in files.items():
        with collecting(problems):
            value_of(Node(str(path), 1, name), Name, ("the file's name",))
            flow, tree = load(path, Flow)
            found = [*_names_exist(flow), *_guards_have_a_clone(flow)]
            found = found or [*_is_connected(flow), *_guards_fit(flow)]
            problems += (tree.problem_at(*finding) for finding in found)
            flows[name] = flow
    return flows


def _names_exist(flow: Flow) -> Findings:
    named: dict[Keys, str | None] = {("start",): flow.start, ("rework",): flow.rework}
    for name, state in flow.states.items():
        named |= {("states", name, "transitions", it): to.to for it, to in state.ways_out.items()}
    for keys, target in named.items():
        if target and target not in flow.states:
            yield keys, f"there is no state `{target}`; {advice(target, flow.states)}"


def _reached(starts: Iterable[str], links: dict[str, list[str]]) -> set[str]:
    found, todo = set[str](), list(starts)
    while todo:
        if (name := todo.pop()) not in found:
            found.add(name)
            todo += links[name]
    return found


def _is_connected(flow: Flow) -> Findings:
    forward = {name: [it.to for it in at.ways_out.values()] for name, at in flow.states.items()}
    back: dict[str, list[str]] = {name: [] for name in forward}
    for name, targets in forward.items():
        for target in targets:
            back[target].append(name)
    reached = _reached(filter(None, (flow.start, flow.rework)), forward)
    can_end = _reached((name for name, state in flow.states.items() if state.terminal), back)
    for name, state in flow.states.items():
        keys = "states", name
        if state.terminal and state.transitions:
            yield keys, "a terminal state has no transitions; remove one or the other"
        if name not in reached:
            yield keys, f"nothing leads here from `{flow.start}`; add a transition, or remove it"
        if name not in can_end:
            yield keys, "there is no way out; add a transition to a state with `terminal: true`"


def _verdicts(state: FlowState) -> list[str]:
    return sorted(way.guard or "" for way in state.ways_out.values() if way.is_taken_by_host)


def _guards_have_a_clone(flow: Flow) -> Findings:
    for name, state in () if flow.clone else flow.states.items():
        for transition, way in state.ways_out.items():
            if way.guard:
                yield ("states", name, "transitions", transition), "a guard needs `clone: true`"


def _guards_fit(flow: Flow) -> Findings:
    if flow.clone and flow.role != "coder":
        yield ("clone",), "only a coder works in a clone; add `role: coder`"
    if flow.clone != bool(flow.rework):
        yield ("rework" if flow.rework else "clone",), "`clone: true` and `rework` go together"
    for key, name in (("start", flow.start), ("rework", flow.rework)):
        if name and (flow.states[name].terminal or _verdicts(flow.states[name])):
            yield (key,), "name a state in which there is work to do, not an end or a review"
    for name, state in flow.states.items():
        for transition, way in state.ways_out.items():
            keys, verdicts = (
                ("states", name, "transitions", transition),
                _verdicts(flow.states[way.to]),
            )
            if way.guard == "committed" and verdicts != [*VERDICTS]:
                guards = " and ".join(f"one with `guard: {verdict}`" for verdict in VERDICTS)
                yield keys, f"it starts a review, so `{way.to}` needs two transitions: {guards}"
            elif verdicts and way.guard != "committed":
                yield keys, f"`{way.to}` waits for a review; start one with `guard: committed`"
