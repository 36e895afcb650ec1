"""Listing and compiling MPICH's tests without its configure, which takes minutes."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from suites import fetch

DIRECTORIES = ("coll", "topo", "comm", "threads/coll", "threads/comm")
LISTS = ("testlist", "testlist.in", "testlist.dtp")
EXCLUDED_PROGRAMS = {
    "coll/coll_large",  # calls MPI_Alltoallv_c, which Open MPI 5.0 lacks
    "coll/gather_big",  # needs 20 GiB, and is off by default in MPICH too
    "threads/comm/idup_comm_gen",  # hangs in some runs on stock too, so one run is inconclusive
}
SUPPORT = ("util/mtest.c", "util/mtest_common.c", "util/mtest_thread.c", "dtpools/src/*.c")
FEATURES = """
    HAVE_DOUBLE__COMPLEX HAVE_FLOAT__COMPLEX HAVE_LONG_DOUBLE HAVE_LONG_DOUBLE__COMPLEX
    HAVE_LONG_LONG HAVE_MPI_WIN_CREATE HAVE_STDARG_H HAVE_STDINT_H HAVE_STRING_H HAVE_SYS_TIME_H
    HAVE_UNISTD_H HAVE__BOOL USE_LONG_DOUBLE_COMPLEX
"""
FLAGS = (
    *(f"-D{feature}" for feature in FEATURES.split()),
    "-DTHREAD_PACKAGE_NAME=THREAD_PACKAGE_POSIX",
    # Without it the neighbor tests do nothing on another library than MPICH, and pass.
    "-DTEST_NEIGHB_COLL",
    "-pthread",
)


@dataclass(frozen=True)
class Run:
    """A line of a test list."""

    program: str
    ranks: int
    arguments: tuple[str, ...]

    def __str__(self):
        return "".join([self.program, *self.arguments])


def parse(line):
    """Parses line. Settings other than arg= are for MPICH's library and its runner."""
    program, ranks, *settings = line.split()
    arguments = (word.removeprefix("arg=") for word in settings if word.startswith("arg="))
    return Run(program, int(ranks), tuple(arguments))


def get_all_runs():
    lines = [
        f"{directory}/{line}"
        for directory in DIRECTORIES
        for name in LISTS
        for path in (fetch("mpich") / directory).glob(name)
        for line in re.findall(r"(?m)^(?:@\w+@ *)?(\w.*)", path.read_text())
    ]
    return [run for run in dict.fromkeys(map(parse, lines)) if run.program not in EXCLUDED_PROGRAMS]


class Builder:
    """Compiles each program when it is first needed."""

    def __init__(self, mpi):
        self.mpi = mpi
        self.source = fetch("mpich")
        self.work_directory = mpi.work_directory / "mpich"
        # FLAGS replace the macros that configure would define in these headers.
        for header in "include/mpitestconf.h", "dtpoolsconf.h":
            (self.work_directory / header).parent.mkdir(parents=True, exist_ok=True)
            (self.work_directory / header).touch()
        includes = self.work_directory, self.source, self.source / "dtpools"
        self.flags = [*FLAGS, *(f"-I{directory}/include" for directory in includes)]
        self.support = self.work_directory / "libsupport.so"
        sources = [path for pattern in SUPPORT for path in self.source.glob(pattern)]
        mpi.run_tool("mpicc", *self.flags, "-O1", "-shared", "-fPIC", *sources, "-o", self.support)

    def build(self, program):
        path = self.work_directory / program
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.mpi.run_tool(
                "mpicc",
                *self.flags,
                *self._get_compile_arguments(program),
                self.support,
                "-lm",
                "-o",
                path,
            )
        return path

    def _get_compile_arguments(self, program):
        """Returns the macros and source of program. Some, e.g. nonblocking ones, share a source."""
        directory, name = self.source / PurePath(program).parent, PurePath(program).name
        makefile = (directory / "Makefile.am").read_text()
        variables = dict(re.findall(rf"(?m)^{name}_(\w+) *= *(.*)", makefile))
        macros = re.findall(r"-D\S+", variables.get("CPPFLAGS", ""))
        return [*macros, directory / variables.get("SOURCES", f"{name}.c")]
