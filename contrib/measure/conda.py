"""Installs conda-forge and PyPI packages into the cache directory, with micromamba and pip."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .system import SetupError, get_cache_directory, log_progress, run_command


def _run_installer(command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
    process_result = run_command(command, 3600, env)
    if process_result.status != 0:
        raise SetupError(process_result.format_error())


def install_environment(
    name: str, packages: Sequence[str], pypi_packages: Sequence[str] = ()
) -> Path:
    """Return the prefix of an environment with packages, which is created only once.

    pypi_packages need pip among packages. Their extension modules link to the environment's
    libraries. Raises SetupError if the installation fails.
    """
    prefix = get_cache_directory() / name
    stamp_file = prefix / "cartneigh-packages"
    all_packages = [*packages, *pypi_packages]
    if stamp_file.exists() and stamp_file.read_text().split() == all_packages:
        return prefix
    if not shutil.which("micromamba"):
        raise SetupError(f"micromamba is needed to install {' '.join(packages)}; it is not in PATH")
    log_progress(f"installing {' '.join(all_packages)} into {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
    _run_installer([*command, "--override-channels", "--channel", "conda-forge", *packages])
    if pypi_packages:
        _run_installer([f"{prefix}/bin/python", "-I", "-m", "pip", "install", *pypi_packages])
    stamp_file.write_text("\n".join(all_packages))
    return prefix
