"""What contrib/install-plugin does to a prefix, with mocks of Open MPI and of the build tools."""

import pytest
from installing import get_output, list_tree, run_command
from launch import ROOT

COMPONENT = "lib/openmpi/mca_coll_nodeaware.so"
MOCK_OMPI_INFO = r"""
prefix=${0%/bin/*}
case $* in
*--path*) printf '%s\n' "path:prefix:$prefix" "path:bindir:$prefix/bin" ;;
*--version) echo "Open MPI v${MOCK_RELEASE:-5.0.7}" ;;
*) [ "$MOCK_FAILURE" = load ] || echo mca:coll:nodeaware:version: ;;
esac
"""
MOCK_BENCH = """
[ "$MOCK_FAILURE" = fallback ] || echo 'nodeaware: "a" cartneigh: "b"'
[ "$MOCK_FAILURE" != result ]
"""
MOCK_MPIRUN = 'while [ ! -x "$1" ]; do shift; done; exec "$@"'
MOCK_AUTORECONF = """echo 'echo "$@" >arguments' >configure && chmod +x configure"""
# Installs $MOCK_FILES, whose content is $MOCK_BUILD, under the prefix that configure was given.
MOCK_MAKE = r"""
[ "$4" = install ] || exit 0
prefix=${3#DESTDIR=}$(sed 's/.*--prefix=\([^ ]*\).*/\1/' "$2/arguments")
install -D "${0%/*}/cartneigh-bench" "$prefix/bin/cartneigh-bench"
for file in $MOCK_FILES; do echo "$MOCK_BUILD" | install -D /dev/stdin "$prefix/$file"; done
"""


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class MockSite:
    """A mock Open MPI in directory/openmpi."""

    def __init__(self, directory):
        self.directory = directory
        self.prefix = directory / "openmpi"
        for path, text in {
            "openmpi/bin/ompi_info": MOCK_OMPI_INFO,
            "openmpi/bin/mpirun": MOCK_MPIRUN,
            "openmpi/lib/openmpi/mca_btl_sm.so": "",
            "source/configure": "",
            "tools/autoreconf": MOCK_AUTORECONF,
            "tools/cartneigh-bench": MOCK_BENCH,
            "tools/make": MOCK_MAKE,
        }.items():
            write_script(directory / path, text)
        # An empty directory that was there before must stay.
        (self.prefix / "share" / "man").mkdir(parents=True)

    def run(self, *arguments, files=(), wrapper=(), **mock_values):
        environment = {f"MOCK_{name.upper()}": value for name, value in mock_values.items()}
        environment["MOCK_FILES"] = " ".join([COMPONENT, *files])
        environment["CARTNEIGH_CACHE"] = str(self.directory / "cache")
        search_path = f'PATH="{self.directory}/tools:{self.prefix}/bin:$PATH" exec "$@"'
        script = ROOT / "contrib" / "install-plugin"
        return run_command(
            [*wrapper, "sh", "-c", search_path, "sh", script, *arguments], environment
        )

    def install(self, *arguments, **options):
        return self.run("--source", self.directory / "source", *arguments, **options)


@pytest.fixture
def site(tmp_path):
    return MockSite(tmp_path)


def assert_succeeded(result):
    assert result.returncode == 0, result.stdout + result.stderr


def assert_refused(result, message):
    assert result.returncode == 1 and message in result.stderr, result.stdout + result.stderr


def test_new_version_replaces_the_old_and_uninstall_removes_both(site):
    original_tree = list_tree(site.prefix)
    assert_succeeded(site.install(build="old", files=["share/man/man1/old.1", "lib/old/a.so"]))
    with (site.prefix / COMPONENT).open() as file_of_running_job:
        assert_succeeded(site.install(build="new", files=["share/man/man1/new.1"]))
        assert file_of_running_job.read() == "old\n"
    assert (site.prefix / COMPONENT).read_text() == "new\n"
    assert [path.name for path in (site.prefix / "share/man/man1").iterdir()] == ["new.1"]
    assert_succeeded(site.run("--uninstall"))
    assert list_tree(site.prefix) == original_tree
    assert_refused(site.run("--uninstall"), "has installed nothing")


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("load", "does not list the component coll/nodeaware"),
        ("result", "failed with exit status 1"),
        ("fallback", "coll/nodeaware served no call"),
    ],
)
def test_failed_smoke_test_leaves_nothing(site, failure, message):
    original_tree = list_tree(site.prefix)
    assert_refused(site.install(failure=failure, files=["share/new/a"]), message)
    assert list_tree(site.prefix) == original_tree


def test_failed_upgrade_restores_the_old_version(site):
    assert_succeeded(site.install(build="old", files=["lib/old/a.so"]))
    old_tree = list_tree(site.prefix)
    assert_refused(site.install(build="new", failure="result", files=["lib/new/a.so"]), "smoke")
    assert list_tree(site.prefix) == old_tree


def test_own_prefix_is_created_and_removed(site):
    original_tree = list_tree(site.prefix)
    prefix = site.directory / "opt" / "cartneigh"
    assert_refused(site.install("--prefix", prefix, failure="result"), "smoke test")
    assert not prefix.parent.exists()
    result = site.install("--prefix", prefix)
    assert f"module use {prefix}/share/modulefiles" in result.stdout, result.stderr
    assert list_tree(site.prefix) == original_tree
    (prefix / "bin" / "not-ours").touch()
    assert_succeeded(site.run("--uninstall", "--prefix", prefix))
    assert sorted(prefix.rglob("*")) == [prefix / "bin", prefix / "bin" / "not-ours"]


def test_unusable_prefix_is_refused_before_the_build(site):
    assert_refused(site.install("--prefix", site.directory / "a b"), "use only letters")
    site.prefix.chmod(0o555)
    # Without capabilities, permissions also apply to root.
    no_capabilities = ["setpriv", "--bounding-set=-all"] if site.prefix.owner() == "root" else []
    assert_refused(site.install(wrapper=no_capabilities), "of your own as --prefix")
    site.prefix.chmod(0o755)
    assert not (site.directory / "cache").exists()


def test_source_path_may_have_spaces(site):
    source = (site.directory / "source").rename(site.directory / "my source")
    assert_succeeded(site.run("--source", source))


def test_missing_openmpi_or_source_is_explained(site):
    assert_refused(site.install("--with-ompi", site.directory), "prefix as --with-ompi")
    assert_refused(site.run(release="5.0.99"), "no checksum is known for Open MPI 5.0.99")


def test_headers_get_the_installations_options(tmp_path):
    info = """\
ident:a vendor & 5.0.7
config:cli: '--prefix=/a' '--disable-builtin-atomics' '--with-ucx=/b'
bindings:mpif.h:yes (all)
compiler:fortran:sizeof:integer:8
option:debug:yes
option:sparse:groups:yes
option:build:cflags:-O3 -march=nocona -mcx16 -fno-merge-constants
options:ipv6:no
options:ft_mpi_support:no
options:mpi-max-object-name:128
"""
    mock_configure = r"""
printf '%s\n' "$@" >>arguments
mkdir -p opal/include
printf '#define %s 0\n' OPAL_IDENT_STRING OMPI_SIZEOF_FORTRAN_INTEGER \
    OMPI_SIZEOF_FORTRAN_INTEGER1 >opal/include/opal_config.h
echo 'echo opal/include/opal_config.h' >config.status && chmod +x config.status
"""
    write_script(tmp_path / "configure", mock_configure)
    (tmp_path / "info").write_text(info)
    command = f"{ROOT}/config/generate-ompi-headers {tmp_path} headers <info"
    get_output(["sh", "-c", f"{command} && {command}"], cwd=tmp_path)
    arguments = (tmp_path / "headers" / "arguments").read_text().splitlines()
    assert arguments.count("--no-create") == 1
    assert arguments[-7:] == [
        "--enable-debug",
        "--enable-sparse-groups",
        "--disable-ipv6",
        "--without-ft",
        "--with-max-object-name=128",
        "--disable-builtin-atomics",
        "CFLAGS=-O0 -march=nocona -mcx16",
    ]
    assert (tmp_path / "headers/opal/include/opal_config.h").read_text().splitlines() == [
        '#define OPAL_IDENT_STRING "a vendor & 5.0.7"',
        "#define OMPI_SIZEOF_FORTRAN_INTEGER 8",
        "#define OMPI_SIZEOF_FORTRAN_INTEGER1 0",
    ]
