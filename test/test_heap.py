"""The shared heap and MPI_Alloc_mem."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys

import pytest
from launch import ROOT, SOURCES, TIMEOUT, Layout
from sanitized import compile_objects, get_internal_flags, run_gcc

PROGRAMS = SOURCES / "heap"
NODEMEM = ROOT / "opal/mca/common/nodemem"
CASE_SOURCES = [PROGRAMS / f"{name}.c" for name in ("main", "inspect", "allocation", "process")]
# The case no_arena needs a wrapper.
CASES = re.findall(r"TEST_CASE\((?!no_arena)(\w+)\)", "".join(p.read_text() for p in CASE_SOURCES))
# The compiler must not remove allocations, or assume their contents.
FLAGS = ("-O1", "-fno-builtin", "-pthread", "-Wno-use-after-free", "-Wno-maybe-uninitialized")
PAIR = Layout((2,))


def get_heap(mpi):
    if mpi.stock:
        pytest.skip("the heap is a part of cartneigh")
    return mpi.prefix / "lib" / "libcartneigh_heap.so"


def run_preloaded(heap, *command, **variables):
    completed = subprocess.run(
        command,
        env=os.environ | variables | {"LD_PRELOAD": str(heap)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert (completed.returncode, completed.stderr) == (0, "")
    return completed.stdout


@pytest.fixture(scope="module")
def program(custom):
    path = custom.work_directory / "heap_cases"
    run_gcc("-o", path, "-pthread", *compile_objects(path.with_suffix(".d"), CASE_SOURCES, FLAGS))
    return path


@pytest.fixture(scope="module")
def inspect_library(custom):
    path = custom.work_directory / "libinspect.so"
    run_gcc("-shared", "-fPIC", "-o", path, PROGRAMS / "inspect.c")
    return path


@pytest.mark.parametrize("case", CASES)
def test_program_without_mpi(custom, program, case):
    run_preloaded(get_heap(custom), program, case)


@pytest.mark.parametrize("limit", ["-v 1000000", "-f 1000"])
def test_no_arena_under_resource_limit(custom, program, limit):
    # The pattern makes the shell itself allocate in an arena first.
    run_preloaded(get_heap(custom), "bash", "-c", f': /*; ulimit {limit}; "$0" no_arena', program)


def test_no_arena_under_strict_overcommit(custom, program, tmp_path):
    (tmp_path / "mode").write_text("2\n")
    mount = f"mount --bind {tmp_path}/mode /proc/sys/vm/overcommit_memory"
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*shell, mount], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user cannot mount in a namespace")
    run_preloaded(get_heap(custom), *shell, f'{mount} && "$0" no_arena', program)


def test_heap_loads_no_other_library(either):
    needed = re.findall(r"(\S+) =>", subprocess.check_output(["ldd", get_heap(either)], text=True))
    assert "libc.so.6" in needed
    assert all(re.match(r"lib(c|dl|pthread|gcc_s|atomic)\.", name) for name in needed), needed


@pytest.mark.parametrize(("compiler", "source"), [("g++", "new.cpp"), ("gfortran", "allocate.F90")])
def test_compiled_language(custom, inspect_library, tmp_path, compiler, source):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    path = tmp_path / "program"
    subprocess.run([compiler, PROGRAMS / source, inspect_library, "-o", path], check=True)
    run_preloaded(get_heap(custom), path)


def test_numpy(custom, inspect_library):
    if importlib.util.find_spec("numpy") is None:
        pytest.skip("numpy is not installed")
    run_preloaded(get_heap(custom), sys.executable, PROGRAMS / "arrays.py", inspect_library)


def test_sanitized_heap_in_front_of_address_sanitizer(plugin, program, tmp_path):
    sources = [*NODEMEM.glob("arena/*.c"), *NODEMEM.glob("preload/*.c"), *NODEMEM.glob("*memfd.c")]
    # AddressSanitizer calls malloc() before instrumented code can run.
    sanitizer = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
    flags = [*sanitizer, "-fvisibility=hidden", "-fno-builtin", *get_internal_flags(plugin)]
    heap = tmp_path / "heap.so"
    run_gcc("-shared", *sanitizer, "-o", heap, *compile_objects(tmp_path, sources, flags))
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    for case in ("family", "realloc", "threads", "fork"):
        run_preloaded(f"{heap} {runtime}", program, case, ASAN_OPTIONS="verify_asan_link_order=0")


def run_job(mpi, expected_sharing, **options):
    get_heap(mpi)
    program = mpi.compile("mpicc", "heap_job", *FLAGS, PROGRAMS / "job.c", PROGRAMS / "inspect.c")
    job = mpi.mpirun(PAIR, [program, expected_sharing], **options)
    assert job.status == 0, job.describe()
    assert job.stdout.count("passed") == PAIR.ranks


def test_job_with_alloc_mem(either):
    run_job(either, "alloc_mem")


@pytest.mark.parametrize("installation", [pytest.param("custom", marks=pytest.mark.full), "plugin"])
def test_job_with_heap(request, installation):
    mpi = request.getfixturevalue(installation)
    run_job(mpi, "heap", options=["-x", f"LD_PRELOAD={get_heap(mpi)}"])


def test_alloc_mem_can_be_disabled(custom):
    run_job(custom, "nothing", mca={"mpool_nodemem_enable": 0})
