"""The shared-memory protocols under ThreadSanitizer; races/job.h describes the setup."""

import os
import shutil
import subprocess

import pytest
from launch import ROOT, TIMEOUT
from sanitized import compile_objects, get_internal_flags, get_link_flags, get_wrap_flags, run_gcc

RACES = ROOT / "test" / "races"
COMMON = ROOT / "ompi/mca/common/cartneigh"
SOURCES = [
    RACES / "channels.c",
    RACES / "boards.c",
    *sorted((ROOT / "opal/mca/common/nodemem").glob("*.c")),
    *sorted((ROOT / "opal/mca/common/nodemem/arena").glob("*.c")),
    *(
        COMMON / f"neighbor/exec/cartneigh_{name}.c"
        for name in ("ring", "link_reader", "link_writer", "stream")
    ),
    *(
        COMMON / f"runtime/cartneigh_{name}.c"
        for name in (
            "compat_help",
            "datatype_iterator",
            "device_memory",
            "host_copy",
            "opaque_region",
            "region",
            "row_runs",
            "p2p",
            "pml",
            "tags",
            "progress",
            "buffer_pool",
        )
    ),
    *(COMMON / f"dense/exec/cartneigh_shm_{name}.c" for name in ("control", "slab")),
    COMMON / "util/cartneigh_array.c",
]
RANKS = 3
# If Open MPI links UCX, its memory hooks crash the sanitizer when a thread exits.
ENVIRONMENT = {"TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0", "UCX_MEM_EVENTS": "no"}
parametrize_scenario = pytest.mark.parametrize("scenario", ["channels", "boards"])


@pytest.fixture(scope="module")
def run(plugin):
    directory = plugin.work_directory / "races"
    # The sanitizer does not see copies that the compiler inlines.
    flags = ["-fsanitize=thread", "-fno-builtin"]
    compiled = compile_objects(directory, SOURCES, [*flags, *get_internal_flags(plugin)])
    libraries = [directory / f"rank{rank}.so" for rank in range(RANKS)]
    wrapped = get_wrap_flags("mmap", "__tsan_atomic64_load")
    run_gcc("-shared", "-o", libraries[0], *flags, *compiled, *wrapped, *get_link_flags(plugin))
    for library in libraries[1:]:
        shutil.copy(libraries[0], library)
    run_gcc("-o", directory / "job", "-O1", "-g", "-rdynamic", *flags, RACES / "job.c")

    def run(scenario, ordering):
        # GCC's sanitizer cannot start where addresses are randomized with more than 28 bits.
        disable_aslr = ["setarch", "--addr-no-randomize"]
        if (
            subprocess.run([*disable_aslr, "true"], capture_output=True, check=False).returncode
            != 0
        ):
            disable_aslr = []
        return subprocess.run(
            [*disable_aslr, directory / "job", scenario, ordering, *libraries],
            env=os.environ | ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )

    return run


@parametrize_scenario
def test_no_race(run, scenario):
    completed = run(scenario, "strict")
    assert (completed.returncode, completed.stderr) == (0, ""), completed.stderr
    assert all(int(messages) > 1000 for messages in completed.stdout.split()[1:RANKS]), (
        completed.stdout
    )


@parametrize_scenario
def test_relaxed_loads_are_reported_as_races(run, scenario):
    assert "ThreadSanitizer: data race" in run(scenario, "relaxed").stderr
