"""Fixtures for the MPI tests: the two installations of Open MPI under test."""

import os
from collections import Counter, defaultdict
from pathlib import Path

import psm
import pytest
from hosts import shared_hosts

pytest.register_assert_rewrite("cases", "launch", "reports", "suites")

from launch import Installation  # noqa: E402 (must follow the registration)


def pytest_addoption(parser):
    parser.addoption(
        "--stock",
        action="store_true",
        help="the prefixes hold an Open MPI without cartneigh: check results only, to test the "
        "tests or to see what stock gets wrong",
    )
    parser.addoption("--full", action="store_true", help="run every test and combination")


def get_parameter_values(test):
    return [(name, repr(value)) for name, value in test.callspec.params.items()]


def find_redundant_combinations(tests):
    """Returns tests without a subset that has every value of every parameter, evenly often."""
    remaining, use_counts = list(tests), Counter()

    def get_cost(test):
        counts = [use_counts[value] for value in get_parameter_values(test)]
        return -counts.count(0), sum(counts)

    while remaining and get_cost(selected := min(remaining, key=get_cost))[0] < 0:
        remaining.remove(selected)
        use_counts.update(get_parameter_values(selected))
    return remaining


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    deselected, tests_by_function = set(), defaultdict(list)
    for test in items:
        if test.get_closest_marker("full"):
            deselected.add(test)
        elif test.get_closest_marker("each_value_once"):
            tests_by_function[test.function].append(test)
    for tests in tests_by_function.values():
        deselected.update(find_redundant_combinations(tests))
    config.hook.pytest_deselected(items=[test for test in items if test in deselected])
    items[:] = [test for test in items if test not in deselected]


def pytest_sessionfinish():
    shared_hosts.stop()


@pytest.fixture(scope="session", autouse=True)
def psm_stubs(tmp_path_factory):
    """Shortens the start of every MPI program."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        if not psm.has_rdma_device():
            directory = tmp_path_factory.mktemp("psm")
            psm.build_stubs(directory)
            monkeypatch.setenv("LD_LIBRARY_PATH", str(directory), prepend=os.pathsep)
        yield


def make_installation(variable, request, tmp_path_factory):
    prefix = os.environ.get(variable)
    if not prefix:
        pytest.fail(f"set {variable} to an Open MPI prefix, or run contrib/check", pytrace=False)
    if not Path(prefix, "bin", "mpirun").exists():
        pytest.fail(f"{variable}={prefix} has no bin/mpirun", pytrace=False)
    directory = tmp_path_factory.mktemp(variable.lower())
    return Installation(
        Path(prefix).resolve(), directory, stock=request.config.getoption("--stock")
    )


@pytest.fixture(scope="session")
def custom(request, tmp_path_factory):
    """Open MPI with the components built in and contrib/patches applied."""
    return make_installation("CARTNEIGH_PREFIX", request, tmp_path_factory)


@pytest.fixture(scope="session")
def patched(custom):
    """The custom build, for tests of a fault that only contrib/patches fixes."""
    if custom.major_version >= 6:
        pytest.skip("there is no custom build of Open MPI 6.0, and so it lacks contrib/patches")
    return custom


@pytest.fixture(scope="session")
def plugin(request, tmp_path_factory):
    """Unpatched Open MPI with the components installed as DSOs."""
    return make_installation("CARTNEIGH_PLUGIN_PREFIX", request, tmp_path_factory)


@pytest.fixture(scope="session")
def standard_abi(plugin, tmp_path_factory):
    """The plugin's installation, building C programs for the standard ABI of MPI 5."""
    if not (plugin.prefix / "bin" / "mpicc_abi").exists():
        pytest.skip("Open MPI was built without the standard ABI, which needs 6.0")
    directory = tmp_path_factory.mktemp("standard_abi")
    return Installation(plugin.prefix, directory, plugin.stock, c_compiler="mpicc_abi")


@pytest.fixture(params=["custom", "plugin"])
def either(request):
    """Runs a test on both installations."""
    return request.getfixturevalue(request.param)
