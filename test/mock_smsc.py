"""Running jobs with faults/smsc.c, a stand-in for XPMEM or KNEM."""

import functools
import os
import re
from collections import Counter

import sanitized

PATH_VARIABLE = "OMPI_MCA_mca_base_component_path"


@functools.cache
def build(plugin):
    """Returns the directory of the component."""
    directory = plugin.work_directory / "mock_smsc"
    sources = [sanitized.FAULTS / "smsc.c"]
    objects = sanitized.compile_objects(directory, sources, sanitized.get_internal_flags(plugin))
    library = directory / "mca_smsc_mock.so"
    sanitized.run_gcc("-shared", "-o", library, *objects, *sanitized.get_link_flags(plugin))
    return directory


def add_component(plugin, variables=None):
    """Returns plugin with smsc/mock in every rank, and variables in its environment."""
    path = f"{build(plugin)}:{os.environ.get(PATH_VARIABLE, 'SYSTEM_DEFAULT')}"
    return sanitized.Variant(plugin, {PATH_VARIABLE: path} | (variables or {}))


def get_totals(job):
    """Returns the sums over all ranks of maps, snapshots, copies and registrations."""
    totals = Counter()
    for line in re.findall(r"(?m)^smsc/mock: (maps .*)", job.stderr):
        totals.update({name: int(value) for name, value in map(str.split, line.split(", "))})
    return totals
