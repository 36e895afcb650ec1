"""Usage: check_dependencies.py ROOT

Checks the #include lines under ROOT/ompi against the dependency rule below, and that only the
compat headers access Open MPI's internals. Prints each violation, and exits with status 1 if there
is one.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

LIBRARY = Path("ompi/mca/common/cartneigh")
BENCHMARK = Path("ompi/tools/cartneigh-bench")
COMPONENT = re.compile(r"ompi/mca/(coll/cartneigh|coll/nodeaware|topo/cartneigh)/")
MPI_HEADER = re.compile(r"(mpi|ompi|opal|pmix|hwloc)(\b|_)")

# Members of Open MPI's datatypes, operations, communicators and requests.
INTERNAL_MEMBER = re.compile(
    r"(?:->|\.)(super\.(?:size|flags|(?:true_)?[lu]b|opt_desc|loops|stack_depth)|d_keyhash|op_type"
    r"|o_func|error_handler|req_\w+|c_(?:topo|coll|name|flags|\w+_group)|_ucount|_cancelled|mbv_storage)\b"
)
# A test of Open MPI's release, or a help message that 6.0 would not find.
RELEASE_DEPENDENCY = re.compile(
    r"^\s*#\s*(?:el)?if\b.*\b(O(?:MPI|PAL)_(?:MAJOR|MINOR|RELEASE)_VERSION)|\b(opal_show_v?help)\("
)

BELOW_PLANNERS = {"util", "model", "graph", "mapping"}
BELOW_EXECUTORS = BELOW_PLANNERS | {"runtime", "topo"}

# For each directory of the library, the other directories that it may include.
MPI_FREE_LAYERS = {
    "util": set(),
    "model": {"util"},
    "graph": {"util", "model"},
    "mapping": {"util", "model", "graph"},
    "neighbor/plan": BELOW_PLANNERS,
    "dense/plan": BELOW_PLANNERS,
}
LAYERS = MPI_FREE_LAYERS | {
    "runtime": {"util", "model"},
    "topo": BELOW_PLANNERS | {"runtime", "neighbor/plan"},
    "neighbor/exec": BELOW_EXECUTORS | {"neighbor/plan"},
    "dense/exec": BELOW_EXECUTORS | {"dense/plan"},
}
# The files at the top of the library are its entry points, above all directories.
LAYERS["."] = set(LAYERS)


class Include(NamedTuple):
    source: Path
    line_number: int
    header: Path


def read_includes(root: Path, source: Path) -> Iterator[Include]:
    """Yields the includes of `source`. Paths are relative to `root`."""
    for line_number, line in enumerate((root / source).read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<]([^">]+)', line):
            sibling = Path(os.path.normpath(source.parent / match[1]))
            header = sibling if (root / sibling).is_file() else Path(match[1])
            yield Include(source, line_number, header)


def get_layer(path: Path) -> str | None:
    """Returns the directory of `path` in the library, or None if it is outside."""
    return str(path.parent.relative_to(LIBRARY)) if path.is_relative_to(LIBRARY) else None


def find_violation(include: Include) -> str | None:
    component = COMPONENT.match(str(include.header))
    if component and not include.source.is_relative_to(component[0]):
        return f"the component {component[1]} must not be included"
    layer, included_layer = get_layer(include.source), get_layer(include.header)
    if layer not in LAYERS or layer == included_layer:
        return None
    if included_layer is not None and included_layer not in LAYERS[layer]:
        return f"{layer}/ must not include {included_layer}/"
    if (
        included_layer is None
        and layer in MPI_FREE_LAYERS
        and MPI_HEADER.match(str(include.header))
    ):
        return f"{layer}/ must not include MPI or OPAL headers"
    return None


def find_cycle(includes: list[Include]) -> list[Path]:
    """Returns modules (a .c file with its .h file) that include each other in a cycle, if any."""
    includers = defaultdict(set)
    for include in includes:
        module, included_module = include.source.with_suffix(""), include.header.with_suffix("")
        if module != included_module:
            includers[included_module].add(module)
    try:
        TopologicalSorter(includers).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def find_internal_accesses(root: Path, source: Path) -> Iterator[str]:
    """Yields a message for each line of `source` that bypasses the compat accessors."""
    if source.is_relative_to(LIBRARY / "runtime") and source.name.startswith("cartneigh_compat"):
        return
    # The benchmark is a portable MPI program, which cannot include the compat headers.
    patterns = [
        INTERNAL_MEMBER,
        *([] if source.is_relative_to(BENCHMARK) else [RELEASE_DEPENDENCY]),
    ]
    for line_number, line in enumerate((root / source).read_text().splitlines(), 1):
        for match in filter(None, (pattern.search(line) for pattern in patterns)):
            name = match[match.lastindex or 0]
            yield f"{source}:{line_number}: only runtime/cartneigh_compat* may access {name}"


def check_tree(root: Path) -> Iterator[str]:
    """Yields a message for each violation under `root`."""
    sources = sorted(path.relative_to(root) for path in root.glob("ompi/**/*.[ch]"))
    includes = [include for source in sources for include in read_includes(root, source)]
    for source in sources:
        yield from find_internal_accesses(root, source)
        if (layer := get_layer(source)) is not None and layer not in LAYERS:
            yield f"{source}: the dependency rule has no directory {layer}/"
    for include in includes:
        if violation := find_violation(include):
            yield f"{include.source}:{include.line_number}: {violation}: {include.header}"
    if cycle := find_cycle(includes):
        yield "modules form a cycle: " + " -> ".join(map(str, cycle))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], LIBRARY).is_dir():
        sys.exit(__doc__)
    sys.exit("\n".join(check_tree(Path(sys.argv[1]))) or None)
