"""contrib/install-plugin on conda-forge's Open MPI, which has no development headers.

The plugin is compiled once. The tests that need another configuration reuse its object files.
"""

import importlib
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import hazards
import mpix
import pytest
from installing import VERSION, get_output, list_tree, load_module, run_command
from launch import ROOT, Installation, Layout
from sanitized import FAULTS, get_internal_flags

INSTALL_PLUGIN = ROOT / "contrib" / "install-plugin"
MANIFEST = "share/cartneigh/plugin-manifest"
PAIR = Layout((2,))
# The tests' other builds are optimized.
BUILD_ENVIRONMENT = {"CFLAGS": "-O0"}


@dataclass
class Package:
    mpi: Installation
    original_tree: list[str]
    build_directory: Path


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A conda environment, with the plugin installed in it until the last test has run."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not in PATH")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(ROOT / "contrib")
        conda = importlib.import_module("measure.conda")
    prefix = conda.install_environment("conda-openmpi-5.0.7", ["openmpi=5.0.7"])
    command = [INSTALL_PLUGIN, "--with-ompi", prefix]
    if (prefix / MANIFEST).exists():
        get_output([*command, "--uninstall"])
    assert not (prefix / "include" / "openmpi" / "opal_config.h").exists()
    original_tree = list_tree(prefix)
    output = get_output(command, BUILD_ENVIRONMENT)
    mpi = Installation(prefix, tmp_path_factory.mktemp("conda"), stock=False)
    # The wrappers name conda's compiler, which is not installed.
    mpi.environment["OMPI_CC"] = "gcc"
    yield Package(mpi, original_tree, Path(re.search("Building in (.*)", output)[1]))
    get_output([*command, "--uninstall"])


def run_bench(mpi, program, **options):
    """Checks a neighbor and a dense collective. Returns the job and the components that served."""
    words = [program, "--size", "8,64K", "--warmup", "8", "--time", "0.01", "--batches", "1"]
    options["mca"] = hazards.REPORT | options.get("mca", {})
    job = mpi.mpirun(PAIR, [*words, "--op", "alltoallv"], **options)
    assert job.status == 0, job.describe()
    return job, set(re.findall(r'^(cartneigh|nodeaware): "', job.stderr, re.M))


@pytest.mark.parametrize(
    "mca",
    [
        pytest.param(hazards.PMLS["ucx"], id="ucx"),
        pytest.param(hazards.PMLS["cm"], id="ofi"),
        pytest.param(hazards.PMLS["ucx"] | {"coll_ucc_enable": 1}, id="ucc"),
    ],
)
def test_plugin_serves_calls_on_the_packages_transports(package, mca):
    _, components = run_bench(package.mpi, package.mpi.prefix / "bin/cartneigh-bench", mca=mca)
    assert components == {"cartneigh", "nodeaware"}


def test_mpix_calls_work_and_have_fortran_bindings(package):
    program = mpix.compile_c(package.mpi, "stencil9", ROOT / "examples" / "stencil9.c")
    job = package.mpi.mpirun(PAIR, [program])
    assert job.status == 0, job.describe()
    library = package.mpi.prefix / "lib" / "libmpix_cartneigh.so"
    assert "ompix_cart_create_weighted_f" in get_output(["nm", "--dynamic", library])


@pytest.fixture
def class_size_library(plugin):
    flags = ["-shared", "-fPIC", *get_internal_flags(plugin), "-Wl,--as-needed"]
    return plugin.compile("mpicc", "class_size.so", *flags, FAULTS / "class_size.c")


@pytest.mark.parametrize(
    ("structure", "mca"),
    [("ompi_communicator_t", {}), ("opal_bitmap_t", {"coll": "cartneigh"})],
)
def test_mismatch_at_load_time_leaves_the_job_to_stock(package, class_size_library, structure, mca):
    program = ["env", f"LD_PRELOAD={class_size_library}", f"ENLARGED_CLASS={structure}"]
    job, components = run_bench(
        package.mpi, package.mpi.prefix / "bin/cartneigh-bench", rank_wrapper=program, mca=mca
    )
    assert not components
    match = re.search(rf"is disabled: .* {structure} has (\d+) bytes, .* has (\d+)", job.stderr)
    assert match and int(match[1]) + 16 == int(match[2]), job.describe()


def reconfigure(package, directory, *arguments, environment=None):
    """Runs configure again, with further arguments, in a copy of the plugin's build tree."""
    get_output(["cp", "-a", package.build_directory / "cartneigh", directory])
    previous_arguments = shlex.split(get_output(["./config.status", "--config"], cwd=directory))
    return run_command(["./configure", *previous_arguments, *arguments], environment, cwd=directory)


def test_mismatch_at_build_time_is_refused(package, class_size_library, tmp_path):
    environment = {"LD_PRELOAD": str(class_size_library), "ENLARGED_CLASS": "ompi_request_t"}
    result = reconfigure(package, tmp_path / "build", environment=environment)
    assert result.returncode == 1
    assert re.search(r"ompi_request_t has \d+ bytes in the headers, but \d+ in", result.stderr)


@pytest.fixture(scope="module")
def own_prefix(package, tmp_path_factory):
    """A second installation of the plugin, outside Open MPI's prefix."""
    directory = tmp_path_factory.mktemp("own")
    build_directory, prefix = directory / "build", directory / "prefix"
    # Many installations have this file, which changes the order of libtool's run path.
    la_file = package.mpi.prefix / "lib" / "libmpi.la"
    la_file.write_text(
        "# Generated by libtool\ndlname=libmpi.so\nlibrary_names=libmpi.so\ninstalled=yes\n"
        f"libdir={la_file.parent}\n"
    )
    try:
        result = reconfigure(package, build_directory, f"--prefix={prefix}")
        assert result.returncode == 0, result.stderr
        get_output(["find", build_directory, "-name", "*.la", "-delete"])
        get_output(["make", "--silent", "-j2", "-C", build_directory, "install"])
    finally:
        la_file.unlink()
    return prefix


def get_module_mca_variables(prefix):
    return {name: value for name, value in load_module(prefix).items() if "_MCA_" in name}


def test_own_prefix_takes_precedence_over_a_plugin_in_openmpi(package, own_prefix):
    mpi = Installation(package.mpi.prefix, own_prefix.parent, stock=False)
    mpi.environment |= get_module_mca_variables(own_prefix)
    job, components = run_bench(
        mpi, own_prefix / "bin/cartneigh-bench", options=["-x", "LD_DEBUG=files"]
    )
    assert components == {"cartneigh", "nodeaware"}
    # The program itself has loaded our libraries. In ompi_info only the components do.
    listing = run_command([mpi.prefix / "bin/ompi_info"], mpi.environment | {"LD_DEBUG": "files"})
    for log in (job.stderr, listing.stderr):
        paths = re.findall(
            r"calling init: (\S*/[^/\s]*(?:cartneigh|nodeaware|nodemem)[^/\s]*)$", log, re.M
        )
        assert any("libmca_common_cartneigh" in path for path in paths)
        assert all(Path(path).is_relative_to(own_prefix) for path in paths), paths


def test_module_keeps_the_components_of_openmpi_pmix_and_prrte(package, own_prefix):
    variables = get_module_mca_variables(own_prefix)
    for tool in ("ompi_info", "prte_info"):
        command = [package.mpi.prefix / "bin" / tool]
        expected, actual = run_command(command), run_command(command, variables)
        assert "MCA " in expected.stdout
        assert sorted(actual.stdout.splitlines()) == sorted(expected.stdout.splitlines())
        assert actual.stderr == expected.stderr
    # mpirun passes Open MPI's variables on to PMIx, which would warn of each of our files.
    command = [package.mpi.prefix / "bin/mpirun", "--timeout", "60", "-n", "1", "true"]
    environment = package.mpi.environment | variables
    result = run_command(command, environment)
    assert (result.returncode, result.stderr) == (0, "")
    loader_log = run_command(command, environment | {"LD_DEBUG": "files"}).stderr
    assert re.search(r"calling init: \S*/pmix_mca_pcompress_zlib.so", loader_log)


def test_uninstall_restores_the_package(package, tmp_path):
    prefix, copy = package.mpi.prefix, tmp_path / "copy"
    assert f"Component v{VERSION}" in package.mpi.ompi_info
    installed_tree = list_tree(prefix)
    get_output(["cp", "-a", prefix, copy])
    get_output([INSTALL_PLUGIN, "--uninstall", "--prefix", copy])
    assert list_tree(copy) == package.original_tree
    assert list_tree(prefix) == installed_tree
    shutil.rmtree(copy)
