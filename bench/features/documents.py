"""Documents read as text, from the workspace."""

from datetime import date

from support.documents import pdf, word, workbook
from support.workplaces import call, workplace

from wakeful.tools.files import tools as files

from ..measure import disk_folder, once_ms, typical_ms

SIZE = "20 pages, or 2,000 rows"
LINE = "The supplier delivers the goods within thirty days of the order, at its own cost."


def run(scale: int) -> dict[str, float]:
    rows = [[date(2027, 1, 1 + n % 28), f"Shop {n}", "Food", n / 4, n] for n in range(2000 * scale)]
    documents = {
        "PDF": pdf(*[[LINE] * 50] * 20 * scale),
        "Word": word(*[LINE * 5] * 200 * scale),
        "spreadsheet": workbook(Spend=rows),
        "spreadsheet, not calculated": workbook(Spend=[*rows, ["=SUM(D:D)"]]),
        "CSV": "\n".join(",".join(map(str, row)) for row in rows).encode(),
    }
    with disk_folder() as folder:
        place = workplace(folder, role="coder")

        def read(name: str) -> None:
            call(files, place, "read_file", path=name)

        figures = {}
        for name, data in documents.items():
            (place.workspace / name).write_bytes(data)
            figures[f"read_file ({name}), tool"] = once_ms(read, name)
        return figures | {"read_file (a document's next page), tool": typical_ms(read, "Word")}
