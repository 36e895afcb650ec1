"""Running contrib/install-plugin, and inspecting what it installs."""

import os
import shutil
import subprocess

import pytest
from launch import ROOT

VERSION = subprocess.check_output([ROOT / "config" / "get-version"], text=True).strip()
BUILD_TIMEOUT = 1800


def run_command(command, environment=None, **options):
    return subprocess.run(
        command,
        env=os.environ | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_TIMEOUT,
        check=False,
        **options,
    )


def get_output(command, environment=None, **options):
    result = run_command(command, environment, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def list_tree(directory):
    """Returns the type of each path in directory, with the size and time of each regular file."""
    file_format = ["-type", "f", "-printf", r"%P %m %s %T@\n"]
    command = ["find", directory, *file_format, "-o", "-printf", r"%P %y %l\n"]
    return sorted(get_output(command).splitlines())


def load_module(prefix):
    """Returns the environment variables that loading the module file in prefix sets."""
    if not shutil.which("modulecmd"):
        pytest.skip("there is no modulecmd; it needs the package environment-modules")
    script = f'eval "$({shutil.which("modulecmd")} sh load cartneigh/{VERSION})" && env -0'
    environment = {"PATH": "/usr/bin:/bin", "MODULEPATH": f"{prefix}/share/modulefiles"}
    output = subprocess.check_output(["sh", "-c", script], env=environment, text=True)
    return dict(entry.split("=", 1) for entry in output.split("\0")[:-1])
