"""The dependency check of contrib/lint, on this tree and on trees with one violation each."""

import subprocess
import sys

import pytest
from launch import ROOT

LIBRARY = "ompi/mca/common/cartneigh"


def run_check(root):
    command = [sys.executable, ROOT / "contrib/lib/check_dependencies.py", root]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def check_files(root, includes):
    """`includes` maps paths in the library to their one header, in which @ is the library."""
    for name, header in includes.items():
        path = root / LIBRARY / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#include {header.replace('@', LIBRARY)}\n")
    return run_check(root)


def test_this_tree_follows_the_rule():
    result = run_check(ROOT)
    assert (result.returncode, result.stderr) == (0, "")


def test_allowed_includes_pass(tmp_path):
    includes = {
        "util/a.h": "<stdlib.h>",
        "util/a.c": '"@/util/a.h"',
        "runtime/b.h": '"ompi/mca/coll/base/base.h"',
        "topo/c.h": '"@/neighbor/plan/d.h"',
        "dense/exec/e.c": '"@/topo/c.h"',
    }
    result = check_files(tmp_path, includes)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("includes", "message"),
    [
        ({"util/a.c": '"@/model/b.h"'}, "util/a.c:1: util/ must not include model/"),
        ({"util/a.c": '"../model/b.h"', "model/b.h": "<math.h>"}, "must not include model/"),
        ({"dense/plan/a.h": '"@/neighbor/plan/b.h"'}, "must not include neighbor/plan/"),
        ({"dense/exec/a.h": '"@/neighbor/plan/b.h"'}, "must not include neighbor/plan/"),
        ({"neighbor/exec/a.h": '"@/dense/exec/b.h"'}, "must not include dense/exec/"),
        ({"runtime/a.c": '"@/dense/plan/b.h"'}, "must not include dense/plan/"),
        ({"topo/a.c": '"@/neighbor/exec/b.h"'}, "must not include neighbor/exec/"),
        ({"graph/a.c": "<mpi.h>"}, "must not include MPI or OPAL headers"),
        ({"mapping/a.c": '"ompi_config.h"'}, "must not include MPI or OPAL headers"),
        ({"model/a.c": '"opal/util/output.h"'}, "must not include MPI or OPAL headers"),
        ({"runtime/a.c": '"ompi/mca/coll/nodeaware/b.h"'}, "the component coll/nodeaware"),
        ({"misc/a.c": "<math.h>"}, "has no directory misc/"),
        (
            {"util/a.c": '"@/util/b.h"', "util/b.h": '"@/util/c.h"', "util/c.c": '"@/util/a.h"'},
            "modules form a cycle",
        ),
    ],
)
def test_violation_is_reported(tmp_path, includes, message):
    result = check_files(tmp_path, includes)
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(("name", "status"), [("cartneigh_p2p.h", 1), ("cartneigh_compat.h", 0)])
@pytest.mark.parametrize(
    ("line", "internal"),
    [
        ("return comm->c_topo;", "c_topo"),
        ("#if OMPI_MAJOR_VERSION >= 6", "OMPI_MAJOR_VERSION"),
        ('opal_show_help("file", "topic", true);', "opal_show_help"),
    ],
)
def test_only_compat_accesses_internals(tmp_path, line, internal, name, status):
    path = tmp_path / LIBRARY / "runtime" / name
    path.parent.mkdir(parents=True)
    path.write_text(f"{line}\n")
    result = run_check(tmp_path)
    assert result.returncode == status
    assert (f"may access {internal}" in result.stderr) == bool(status)
