# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause

import re
from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    Executable,
    Prefix,
    Spec,
    conflicts,
    depends_on,
    license,
    requires,
    resource,
    version,
)
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

CHECKOUT = Path(__file__).resolve().parents[6]
OPENMPI_SOURCE = "openmpi-source"
OPENMPI_SHA256 = {
    release: sha256
    for sha256, release in re.findall(
        r"(\w+)  openmpi-(\S+)\.tar\.bz2", (CHECKOUT / "contrib/lib/openmpi.sha256").read_text()
    )
}


class Cartneigh(AutotoolsPackage):  # type: ignore[misc]
    """Open MPI components for faster neighborhood and dense collectives, built as a plugin."""

    git = CHECKOUT.as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    requires("platform=linux")
    conflicts("%gcc@:15", msg="cartneigh is written in C23, for GCC 16")

    depends_on("c", type="build")
    # Open MPI's configure, which generates the headers that its package lacks, checks for these.
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("autoconf@2.69:", type="build")
    depends_on("automake@1.13.4:", type="build")
    depends_on("libtool", type="build")
    depends_on("perl", type="build")
    depends_on("openmpi@" + ",".join(OPENMPI_SHA256), type=("build", "link", "run"))

    # Open MPI does not install all the headers that a component needs.
    for release, sha256 in OPENMPI_SHA256.items():
        resource(
            name="openmpi",
            url=f"https://download.open-mpi.org/release/open-mpi/v5.0/openmpi-{release}.tar.bz2",
            sha256=sha256,
            placement=OPENMPI_SOURCE,
            when=f"^openmpi@{release}",
        )

    def autoreconf(self, spec: Spec, prefix: Prefix) -> None:
        Executable("./autogen.pl")()

    def configure_args(self) -> "list[str]":  # quoted, as Spack runs on Python 3.6
        return [
            f"--with-ompi={self.spec['openmpi'].prefix}",
            f"--with-ompi-source={self.stage.source_path}/{OPENMPI_SOURCE}",
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        # This replaces Open MPI's default path. Its search ends at the first directory that does
        # not exist, so ~/.openmpi/components goes last.
        path = "OMPI_MCA_mca_base_component_path"
        env.prepend_path(path, self.prefix.components)
        env.append_path(path, "SYSTEM_DEFAULT")
        env.append_path(path, "USER_DEFAULT")
        # Unless PMIx has such a setting of its own, mpirun copies the above to it, and PMIx warns
        # of each file there. It also warns of a missing directory, so give it one without files.
        env.append_path("PMIX_MCA_mca_base_component_path", self.prefix)
