"""Stubs of the PSM libraries, which Debian's libfabric links, and with it every MPI program.

The constructor of each real library sleeps for 0.1 s to calibrate a clock. That is more than the
rest of a small job, and of no use on a machine without their network adapters.
"""

import re
import subprocess
from pathlib import Path

SONAMES = ("libpsm2.so.2", "libpsm_infinipath.so.1")


def has_rdma_device():
    return any(Path("/sys/class/infiniband").glob("*"))


def build_stub(library, directory):
    """Builds a library with the name and the API of library, whose functions return an error."""
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    versions = dict(re.findall(r"(?m) (psm2?_\w+)(?:@@(\S+))?$", listing))
    source = "".join(f"int {name}(void) {{ return -1; }}\n" for name in versions)
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", directory / library.name]
    for version in set(versions.values()) - {""}:
        script = directory / f"{version}.map"
        names = "".join(f"{name}; " for name in versions if versions[name] == version)
        script.write_text(f"{version} {{ global: {names}}};")
        command.append(f"-Wl,--version-script={script}")
    subprocess.run(command, input=source, text=True, check=True)


def build_stubs(directory):
    """Builds a stub in directory of each PSM library that is installed."""
    for soname in SONAMES:
        output = subprocess.check_output(["gcc", f"-print-file-name={soname}"], text=True)
        library = Path(output.strip())
        if library.is_absolute():
            build_stub(library, directory)
