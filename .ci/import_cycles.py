"""Fails if modules of evalbot import each other, also inside a function or under TYPE_CHECKING."""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph("evalbot", cache_dir=None, exclude_type_checking_imports=False)
imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
try:
    TopologicalSorter(imports).prepare()
except CycleError as error:
    cycle = reversed(error.args[1])
    sys.exit(f"These modules import each other: {' -> '.join(cycle)}")
print(f"No import cycle among {len(imports)} modules.")
