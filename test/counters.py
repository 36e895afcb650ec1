"""Running mpi/counters.c, which exchanges blocks among all ranks and reads our MPI_T variables."""

from launch import SOURCES

CALLS = 20
NEIGHBOR_CALLS = 3 * CALLS


def launch(mpi, layout, size=8, tool=False, exchanges=False, **options):
    program = mpi.compile("mpicc", "counters", SOURCES / "counters.c")
    mode = ["tool"] * tool + ["exchanges"] * exchanges
    job = mpi.mpirun(layout, [program, CALLS, size, *mode], **options)
    assert job.status == 0, job.describe()
    job.require_cartneigh()
    return job


def get_totals(job, component="cartneigh"):
    """Returns the sum over all ranks of each MPI_T variable of component, omitting zeros."""
    totals = {}
    for line in job.stdout.splitlines():
        _, _, rest = line.partition(f" coll_{component}_")
        if rest:
            name, value = rest.split()
            totals[name] = totals.get(name, 0) + int(value)
    return {name: value for name, value in totals.items() if value}
