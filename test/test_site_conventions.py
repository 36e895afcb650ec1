"""The version, the manual pages and the module file of both builds."""

import re

import pytest
from installing import VERSION, get_output, load_module, run_command
from launch import ROOT, SOURCES

TOOLS = sorted(path.name for path in (ROOT / "ompi" / "tools").glob("cartneigh-*"))


def test_changelog_starts_with_this_version():
    assert re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0] == VERSION


def test_ompi_info_shows_the_version(either):
    versions = dict(re.findall(r"MCA (\w+: \w+) \(.*Component v([\d.]+)\)", either.ompi_info))
    components = [
        f"{path.parts[-3]}: {path.parts[-2]}" for path in ROOT.glob("o*/mca/*/*/*_component.c")
    ]
    assert components
    assert {name: versions[name] for name in components} == dict.fromkeys(components, VERSION)


@pytest.mark.parametrize("tool", TOOLS)
def test_tool_prints_its_version_without_mpi_init(either, tool, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_pml", "nonexistent")
    assert either.run_tool(tool, "--version") == f"{tool} {VERSION}\n"


def get_library_version(mpi):
    return get_output([mpi.compile("mpicc", "library_version", SOURCES / "library_version.c")])


def test_library_version_names_cartneigh_in_the_custom_build_only(patched, plugin):
    stock_version = get_library_version(plugin).strip()
    assert stock_version.startswith("Open MPI v") and "cartneigh" not in stock_version
    assert get_library_version(patched) == f"{stock_version}, cartneigh {VERSION}\n"


@pytest.mark.parametrize("tool", TOOLS)
def test_manual_page_has_every_option(either, tool):
    page = either.prefix / "share" / "man" / "man1" / f"{tool}.1"
    result = run_command(["groff", "-man", "-Tascii", "-P-cbou", "-rLL=400n", "-ww", page])
    assert (result.returncode, result.stderr) == (0, "")
    assert f"cartneigh {VERSION}" in result.stdout
    pattern = r"--[a-z-]+"
    help_options = set(re.findall(pattern, either.run_tool(tool, "--help")))
    assert help_options and help_options <= set(re.findall(pattern, result.stdout))


def test_module_file_sets_the_search_paths(either):
    variables = load_module(either.prefix)
    assert variables["PATH"] == f"{either.prefix}/bin:/usr/bin:/bin"
    assert f"{either.prefix}/share/man" in variables["MANPATH"].split(":")
    assert not [name for name in variables if "_MCA_" in name]


def test_oshrun_is_installed_only_with_openshmem(patched):
    directory = patched.prefix / "bin"
    assert (directory / "oshrun").exists() == (directory / "oshmem_info").exists()
