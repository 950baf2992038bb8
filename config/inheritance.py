"""`extends`: a profile's tree with those of its parents merged in."""

from pathlib import Path

from .files import YAML, files_in
from .problems import Invalid, Problem, advice
from .tree import Node, read_tree

BUILT_IN = Path(__file__).with_name("profiles")
MAX_PARENTS = 16
# These keys are not inherited, or two bots would answer one chat or do one job twice.
NOT_FROM_A_BOT = ("channels", "hooks", "schedules", "watches")


class Inheritance:
    """Resolves `extends` among a home's profile files, caching the parsed parents."""

    def __init__(self, home: Path, problems: list[Problem]) -> None:
        self.bots = files_in(home / "bots", YAML, problems)
        self.bases = files_in(home / "profiles", YAML, problems)
        self.built_in = files_in(BUILT_IN, YAML, problems)
        self.parents: dict[Path, Node] = {}

    def tree(self, path: Path, children: tuple[Path, ...] = ()) -> Node:
        if children and path not in self.parents:
            self.parents[path] = read_tree(path)
        own = self.parents[path] if children else read_tree(path)
        return self.tree_of(own, path, children)

    def tree_of(self, own: Node, path: Path, children: tuple[Path, ...] = ()) -> Node:
        """The whole profile, if the file at `path` said `own`."""
        extends = own.get("extends")
        if not extends or not isinstance(extends.value, str):
            return own
        parent, chain = self.parent(path, extends.value, extends), (*children, path)
        if parent in chain:
            circle = " -> ".join(each.stem for each in (*chain[chain.index(parent) :], parent))
            raise Invalid(extends.problem(f"a circle ({circle}); remove one link", ("extends",)))
        if len(chain) > MAX_PARENTS:
            cause = f"a chain of more than {MAX_PARENTS} parents; shorten it"
            raise Invalid(extends.problem(cause, ("extends",)))
        is_bot = self.bots.get(parent.stem) == parent
        return inherit(own, self.tree(parent, chain), NOT_FROM_A_BOT if is_bot else ())

    def ancestors(self, path: Path) -> list[Path]:
        found: list[Path] = []
        while len(found) <= MAX_PARENTS:
            extends = read_tree(path).get("extends")
            if not extends or not isinstance(extends.value, str):
                break
            found.append(path := self.parent(path, extends.value, extends))
        return found

    def parent(self, child: Path, name: str, extends: Node) -> Path:
        """A profile that extends its own name means the next one of that name."""
        shelves = [self.bots, self.bases, self.built_in]
        if child.parent == BUILT_IN:
            shelves = [self.built_in]
        found = [shelf[name] for shelf in shelves if name in shelf]
        if child in found:
            found = found[found.index(child) + 1 :] or [child]
        if not found:
            names = (each for shelf in reversed(shelves) for each in shelf)
            cause = f"no profile is named `{name}`; {advice(name, names)}"
            raise Invalid(extends.problem(cause, ("extends",)))
        return found[0]


def inherit(child: Node, parent: Node, left_out: tuple[str, ...]) -> Node:
    if not isinstance(parent.value, dict):
        return child
    given = {key: node for key, node in parent.value.items() if key not in left_out}
    tree = merge(child, Node(parent.file, parent.line, given))
    first, then = child.get("policy"), parent.get("policy")
    if first and then and isinstance(first.value, list) and isinstance(then.value, list):
        assert isinstance(tree.value, dict)
        tree.value["policy"] = Node(first.file, first.line, first.value + then.value)
    return tree


def merge(child: Node, parent: Node) -> Node:
    if child.value is None:
        return parent
    if not (isinstance(child.value, dict) and isinstance(parent.value, dict)):
        return child
    # The child's keys come first, for mappings of patterns in which the first match wins.
    pairs = {
        key: merge(node, parent.value[key]) if key in parent.value else node
        for key, node in child.value.items()
    }
    pairs |= {key: node for key, node in parent.value.items() if key not in pairs}
    return Node(child.file, child.line, pairs)
