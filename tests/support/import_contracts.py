"""A contract for import-linter, whose own `acyclic_siblings` judges whole packages."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from importlinter import Contract, ContractCheck, output


class AcyclicModules(Contract):
    """No module imports itself by way of others, even in a function or under TYPE_CHECKING."""

    def check(self, graph, verbose, **_):
        imports = {
            it: sorted(graph.find_modules_directly_imported_by(it)) for it in sorted(graph.modules)
        }
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            # graphlib lists each module before the one that imports it.
            circle = error.args[1][::-1]
            steps = [
                (
                    importer,
                    imported,
                    graph.get_import_details(importer=importer, imported=imported)[0][
                        "line_number"
                    ],
                )
                for importer, imported in pairwise(circle)
            ]
            return ContractCheck(kept=False, metadata={"steps": steps})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error("These imports form a circle:")
        for importer, imported, line in check.metadata["steps"]:
            output.print_error(f"- {importer} -> {imported} (l.{line})", bold=False)
