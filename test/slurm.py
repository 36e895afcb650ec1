"""Running MPI programs with srun, on the Slurm cluster of contrib/test-slurm."""

import pytest
from hosts import NO_TEST_HOSTS
from launch import ROOT, TIMEOUT

TEST_SLURM = ROOT / "contrib" / "test-slurm"


class SlurmInstallation:
    """Delegates to the installation mpi, but its mpirun() launches with srun."""

    def __init__(self, mpi):
        self.mpi = mpi

    def __getattr__(self, name):
        return getattr(self.mpi, name)

    def mpirun(self, layout, program, *, mca=None):
        """All hosts of layout must have the same number of slots."""
        (slot_count,) = set(layout.slots)
        host_count = len(layout.slots)
        words = [TEST_SLURM, host_count, "timeout", TIMEOUT, "env"]
        words += [f"OMPI_MCA_{name}={value}" for name, value in (mca or {}).items()]
        words += ["srun", "--nodes", host_count, "--ntasks", host_count * slot_count]
        words += ["--distribution", "cyclic" if layout.interleaved else f"plane={slot_count}"]
        words += ["--kill-on-bad-exit", "sh", "-c", 'exec "$@" >>stdout 2>>stderr', "sh", *program]
        job = self.run_job(words)
        if job.status == NO_TEST_HOSTS:
            pytest.skip(job.stderr.strip())
        return job
