"""How contrib/build-openmpi selects patches and accepts downloads. Nothing is compiled."""

import hashlib
import os
import subprocess

import pytest
from launch import ROOT

ORIGINAL = "before\nbug\nafter\n"
PATCHED = "before\nfix\nafter\n"
CHANGED_UPSTREAM = "before\nrewritten\nafter\n"
DIFF = "--- a/file\n+++ b/file\n@@ -1,3 +1,3 @@\n before\n-bug\n+fix\n after\n"


def run_shell(directory, script, url=""):
    """Runs script in directory, which is also the cache, with the functions of contrib/lib."""
    preamble = 'set -euo pipefail; for name in common source patches; do . "$0/$name.sh"; done'
    return subprocess.run(
        ["bash", "-c", f"{preamble}\n{script}", ROOT / "contrib" / "lib"],
        cwd=directory,
        env=os.environ | {"CARTNEIGH_CACHE": str(directory), "CARTNEIGH_OPENMPI_URL": url},
        capture_output=True,
        text=True,
        timeout=30,
        check=False,
    )


def write_version(tree, release):
    major, minor, micro = release.split(".")
    (tree / "VERSION").write_text(f"major={major}\nminor={minor}\nrelease={micro}\ngreek=rc1\n")


def apply_test_patch(tree, release, release_range):
    """Applies DIFF to tree/file, as the only patch."""
    write_version(tree, release)
    (tree / "test.patch").write_text(f"Subject: test\nReleases: {release_range}\n\n{DIFF}")
    return run_shell(tree, "patch_directory=.; apply_patches .; print_patch_warnings .")


@pytest.mark.parametrize(
    ("release", "expected_numbers"),
    [
        ("5.0.7", [1, 2, 3, 4, 5, 6, 7, 8, 9]),
        ("5.0.10", [1, 2, 3, 4, 5, 6, 7, 8, 9]),
        ("5.0.11", [1, 2, 4, 5, 6, 8, 9]),
        ("5.0.12", [1, 2, 4, 5, 8, 9]),
        ("5.0.100", [1, 2, 4, 5, 8, 9]),
    ],
)
def test_release_selects_its_patches(tmp_path, release, expected_numbers):
    result = run_shell(tmp_path, f"select_patches {release}")
    assert result.returncode == 0, result.stderr
    numbers = [int(os.path.basename(path)[:4]) for path in result.stdout.splitlines()]
    assert numbers == expected_numbers


def test_patch_follows_its_release_range_across_runs(tmp_path):
    (tmp_path / "file").write_text(ORIGINAL)
    for release_range, expected in [
        ("5.0.9 to 5.0.9", PATCHED),
        ("5.0.9 to 5.0.9", PATCHED),
        ("5.0.10 and later", ORIGINAL),
        ("5.0.7 and later", PATCHED),
        ("5.0.7 to 5.0.8", ORIGINAL),
    ]:
        result = apply_test_patch(tmp_path, "5.0.9", release_range)
        assert (result.returncode, result.stderr) == (0, "")
        assert (tmp_path / "file").read_text() == expected


def test_conflict_in_a_verified_release_is_an_error(tmp_path):
    (tmp_path / "file").write_text(CHANGED_UPSTREAM)
    result = apply_test_patch(tmp_path, "5.0.11", "5.0.7 and later")
    assert result.returncode == 1
    assert "error: test.patch does not apply" in result.stdout


def test_conflict_in_a_later_release_warns_on_every_run(tmp_path):
    (tmp_path / "file").write_text(CHANGED_UPSTREAM)
    for _ in range(2):
        result = apply_test_patch(tmp_path, "5.0.99", "5.0.7 and later")
        assert result.returncode == 0
        assert result.stderr.count("warning: skipped test.patch") == 1
        assert (tmp_path / "file").read_text() == CHANGED_UPSTREAM


def test_malformed_release_range_is_an_error(tmp_path):
    result = apply_test_patch(tmp_path, "5.0.9", "some")
    assert result.returncode == 1
    assert "error: test.patch needs a line" in result.stderr


@pytest.mark.parametrize(("release", "is_needed"), [("5.0.10", True), ("5.0.11", False)])
def test_gcc_workaround_ends_with_5_0_10(tmp_path, release, is_needed):
    write_version(tmp_path, release)
    header = tmp_path / "ompi/mca/part/persist/part_persist.h"
    header.parent.mkdir(parents=True)
    header.write_text("__opal_attribute_always_inline__ static inline int\nmca_part_persist_start(")
    assert run_shell(tmp_path, "apply_gcc16_workaround .").returncode == 0
    assert ("always_inline" not in header.read_text()) == is_needed


def download_from_mirror(directory, script):
    """Downloads directory/mirror after script has run, and prints the tarball that a build uses."""
    (directory / "downloads").mkdir()
    return run_shell(
        directory,
        f"{script}\nrun_with_temp_directory download_upstream; find_cached_tarball",
        url=(directory / "mirror").as_uri(),
    )


@pytest.mark.parametrize("name", ["openmpi-5.0.11.tar.bz2", "openmpi-5.0.7.tar.bz2"])
def test_mirror_may_serve_either_release(tmp_path, name):
    (tmp_path / "mirror").write_bytes(b"tarball")
    sha256 = hashlib.sha256(b"tarball").hexdigest()
    result = download_from_mirror(tmp_path, f"tarball_sha256[{name}]={sha256}")
    assert result.stdout == f"{tmp_path}/downloads/{name}\n", result.stderr


def test_download_with_an_unknown_checksum_is_discarded(tmp_path):
    (tmp_path / "mirror").write_bytes(b"truncated")
    result = download_from_mirror(tmp_path, "")
    assert result.returncode == 1
    assert "SHA-256" in result.stdout
    assert not list((tmp_path / "downloads").iterdir())
