"""A table that a person pasted, as a model is shown it."""

from collections.abc import Iterable


def markdown_table(rows: Iterable[Iterable[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    lines = [*cells[:1], *(["---"] * len(row) for row in cells[:1]), *cells[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
