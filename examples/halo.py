"""A halo exchange on a torus with mpi4py. cartneigh accelerates these standard calls unmodified.

Run it with: mpirun -n 6 python3 halo.py
"""

import sys
from array import array
from itertools import product

from mpi4py import MPI

N = 16  # cells per side, inside a halo of depth 1
STEPS = 20


def create_boundary_types(low: int, high: int) -> list[MPI.Datatype]:
    """Return types for rows low and high, then for those columns: Cartesian neighbor order."""
    boxes = [((1, N), (low, 1)), ((1, N), (high, 1)), ((N, 1), (1, low)), ((N, 1), (1, high))]
    return [MPI.DOUBLE.Create_subarray((N + 2, N + 2), *box).Commit() for box in boxes]


def main() -> int:
    dims = MPI.Compute_dims(MPI.COMM_WORLD.size, 2)
    cart = MPI.COMM_WORLD.Create_cart(dims, periods=[True, True], reorder=True)
    first_row, first_column = (N * coordinate for coordinate in cart.coords)

    def get_expected_value(i: int, j: int, step: int) -> int:
        row, column = (first_row + i) % (N * dims[0]), (first_column + j) % (N * dims[1])
        return (row * N * dims[1] + column) * STEPS + step

    field = array("d", [0] * (N + 2) ** 2)
    inner = range(1, N + 1)
    halo = [*product((0, N + 1), inner), *product(inner, (0, N + 1))]
    send_types, recv_types = create_boundary_types(1, N), create_boundary_types(0, N + 1)
    request = cart.Neighbor_alltoallw_init((field, send_types), (field, recv_types))

    error_count = 0
    for step in range(STEPS):
        for i, j in product(inner, inner):
            field[i * (N + 2) + j] = get_expected_value(i, j, step)
        request.Start()
        request.Wait()
        error_count += sum(
            field[i * (N + 2) + j] != get_expected_value(i, j, step) for i, j in halo
        )

    error_count = cart.allreduce(error_count)
    if cart.rank == 0:
        status = "WRONG" if error_count else "correct"
        print(f"halo exchange on {dims[0]} x {dims[1]} processes: {status}")
    request.Free()
    for datatype in send_types + recv_types:
        datatype.Free()
    cart.Free()
    return 1 if error_count else 0


if __name__ == "__main__":
    sys.exit(main())
