"""An allreduce, a bcast and an allgather through mpi4py, in all three forms."""

from array import array

from mpi4py import MPI

ITERATIONS = 12


def check_collective(comm, form, name, arguments, local, result, factors):
    """Rank r writes (r + 1) * iteration to local, and expects factors * iteration in result."""
    persistent = form == "persistent" and getattr(comm, f"{name}_init")(*arguments)
    for iteration in range(1, ITERATIONS + 1):
        local[0] = (comm.rank + 1) * iteration
        if form == "blocking":
            getattr(comm, name)(*arguments)
        elif form == "nonblocking":
            getattr(comm, f"I{name.lower()}")(*arguments).Wait()
        else:
            persistent.Start()
            persistent.Wait()
        assert list(result) == [factor * iteration for factor in factors], (
            form,
            name,
            iteration,
            result,
        )
    if persistent:
        persistent.Free()


def main():
    for form in "blocking", "nonblocking", "persistent":
        comm = MPI.COMM_WORLD.Dup()
        comm.Set_name(form)
        factors = range(1, comm.size + 1)
        local, gathered = array("d", [0]), array("d", [0] * comm.size)
        check_collective(
            comm, form, "Allreduce", (MPI.IN_PLACE, local), local, local, [sum(factors)]
        )
        check_collective(comm, form, "Bcast", (local, comm.size - 1), local, local, [comm.size])
        check_collective(comm, form, "Allgather", (local, gathered), local, gathered, factors)
        comm.Free()
    print("passed")


main()
