"""The planners' sources, and running cartneigh-plan."""

import json
import re
import shlex
import subprocess

from launch import ROOT

LIBRARY = ROOT / "ompi/mca/common/cartneigh"
MPI_FREE_DIRECTORIES = ["util", "model", "graph", "mapping", "neighbor/plan", "dense/plan"]
PLANNERS = sorted(path for name in MPI_FREE_DIRECTORIES for path in (LIBRARY / name).glob("*.c"))

# The names of the neighbor algorithms, with their conditions. Tests are parametrized over these
# before any installation is known, so they come from the table's source.
ALGORITHM_TABLE = (LIBRARY / "neighbor/plan/cartneigh_algorithm_table.h").read_text()
ALGORITHM_CONDITIONS = dict(
    re.findall(
        r'ROW\(\w+,[\s\\]*"(\w+)",[^)]*?CARTNEIGH_PLAN_\w+,([^,]+),',
        ALGORITHM_TABLE,
    )
)


def run_tool(mpi, arguments, text=None):
    command = [mpi.prefix / "bin/cartneigh-plan", *shlex.split(arguments)]
    return subprocess.run(
        command, input=text, capture_output=True, text=True, timeout=120, check=False
    )


def get_output(mpi, arguments, text=None):
    completed = run_tool(mpi, arguments, text)
    assert completed.returncode == 0, completed.stderr
    return completed.stdout


def get_plan(mpi, arguments, text=None):
    """Returns the parsed JSON output, with "algorithms" as a dict keyed by name."""
    result = json.loads(get_output(mpi, f"{arguments} --format json", text))
    return result | {"algorithms": {row["name"]: row for row in result["algorithms"]}}


def get_error_message(mpi, arguments, text=None):
    completed = run_tool(mpi, arguments, text)
    assert (completed.returncode, completed.stdout) == (2, ""), completed.stderr
    return completed.stderr
