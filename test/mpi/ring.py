"""Exchanges with both neighbors on a ring through mpi4py, in all three forms."""

from array import array

from mpi4py import MPI

ITERATIONS = 12


def get_expected_value(iteration, source, block):
    return 1000 * iteration + 10 * source + block


def check_exchange(comm, form, operation):
    send = array("i", [0, 0] if operation.startswith("alltoall") else [0])
    receive = array("i", [0, 0])
    blocks = {
        "allgather": (send, receive),
        "allgatherv": (send, [receive, ([1, 1], [0, 1]), MPI.INT]),
        "alltoall": (send, receive),
        "alltoallv": [[buffer, ([1, 1], [0, 1]), MPI.INT] for buffer in (send, receive)],
        "alltoallw": [[buffer, ([1, 1], [0, 4]), [MPI.INT] * 2] for buffer in (send, receive)],
    }[operation]
    persistent = form == "persistent" and getattr(comm, f"Neighbor_{operation}_init")(*blocks)
    for iteration in range(ITERATIONS):
        for block in range(len(send)):
            send[block] = get_expected_value(iteration, comm.rank, block)
        if form == "blocking":
            getattr(comm, f"Neighbor_{operation}")(*blocks)
        elif form == "nonblocking":
            getattr(comm, f"Ineighbor_{operation}")(*blocks).Wait()
        else:
            persistent.Start()
            persistent.Wait()
        expected = [
            get_expected_value(iteration, rank, slot % len(send))
            for slot, rank in enumerate(comm.inedges)
        ]
        assert list(receive) == expected, (form, operation, iteration, receive, expected)
    if persistent:
        persistent.Free()


def main():
    world = MPI.COMM_WORLD
    left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    for form in "blocking", "nonblocking", "persistent":
        comm = world.Create_dist_graph_adjacent([left, right], [right, left])
        comm.Set_name(form)
        for operation in "allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw":
            check_exchange(comm, form, operation)
        comm.Free()
    print("passed")


main()
