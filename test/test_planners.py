"""The planners, without MPI: each case of test/plan runs under the sanitizers."""

import os
import re
import subprocess

import pytest
from launch import ROOT
from planning import PLANNERS
from sanitized import compile_objects, run_gcc

TESTS = sorted((ROOT / "test/plan").glob("*.c"))
JOB = ROOT / "ompi/tools/cartneigh-plan/job.c"
CASES = [
    pytest.param(name, marks=[pytest.mark.full] if prefix else [])
    for path in TESTS
    for prefix, name in re.findall(r"(FULL_)?CASE\((\w+)\)", path.read_text())
]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# The default quarantine of 256 MiB adds page faults, and is far longer than any plan's lifetime.
ENVIRONMENT = {"ASAN_OPTIONS": "quarantine_size_mb=16"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plan")
    objects = compile_objects(directory, [*TESTS, *PLANNERS, JOB], ["-std=c23", "-O1", *SANITIZERS])
    run_gcc(*SANITIZERS, *objects, "-lm", "-o", directory / "planners")
    return directory / "planners"


@pytest.mark.parametrize("case", CASES)
def test_planners(program, case):
    result = subprocess.run(
        [program, case],
        env=os.environ | ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.stdout == f"{case} passed\n", result.stderr
    assert result.returncode == 0, result.stderr
