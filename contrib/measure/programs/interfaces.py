#!/usr/bin/env python3
"""Times every collective in every form through mpi4py, for contrib/sweep.

It accepts cartneigh-bench's --pattern (dense or cart), --size, --time and --turns. It does not
check results. interfaces.F90 is the Fortran equivalent.
"""

import argparse
import os
import statistics
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
BATCH_COUNT = 3
DEGREE = 6

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
for option in "--pattern", "--size", "--time", "--turns":
    parser.add_argument(option, required=True)
options, _ = parser.parse_known_args()
done_fd = os.open(f"{options.turns}/done", os.O_WRONLY)
go_fd = os.open(f"{options.turns}/go", os.O_RDONLY)


def wait_for_time_slice(slice_type: bytes) -> None:
    os.write(done_fd, slice_type)
    os.read(go_fd, 1)


def make_call_arguments(send: array[float], count: int) -> dict[str, tuple[Any, ...]]:
    """Return the arguments of each operation, keyed by mpi4py method name."""
    blocks = WORLD.size if options.pattern == "dense" else DEGREE
    receive = array("d", bytes(8 * len(send)))
    counts = [count] * blocks
    send_spec, receive_spec = ([buffer, count, MPI.DOUBLE] for buffer in (send, receive))
    vector_spec = [receive, counts, MPI.DOUBLE]
    send_vector_spec = [send, counts, MPI.DOUBLE]
    typed = counts, [8 * count * i for i in range(blocks)], [MPI.DOUBLE] * blocks
    if options.pattern == "dense":
        return {
            "Allgather": (send_spec, receive),
            "Allgatherv": (send_spec, vector_spec),
            "Allreduce": (send_spec, receive_spec),
            "Reduce": (send_spec, receive_spec),
            "Bcast": (send_spec,),
            "Reduce_scatter": (send, receive_spec, counts),
            "Reduce_scatter_block": (send, receive_spec),
            "Barrier": (),
            "Scan": (send_spec, receive_spec),
            "Exscan": (send_spec, receive_spec),
            "Alltoall": (send, receive),
            "Alltoallv": (send_vector_spec, vector_spec),
            "Alltoallw": ([send, *typed], [receive, *typed]),
            "Gather": (send_spec, receive),
            "Gatherv": (send_spec, vector_spec),
            "Scatter": (send, receive_spec),
            "Scatterv": (send_vector_spec, receive_spec),
        }
    return {
        "Neighbor_allgather": (send_spec, receive),
        "Neighbor_allgatherv": (send_spec, vector_spec),
        "Neighbor_alltoall": (send, receive),
        "Neighbor_alltoallv": (send_vector_spec, vector_spec),
        "Neighbor_alltoallw": ([send, *typed], [receive, *typed]),
    }


def time_batch(call: Callable[[], object], send: array[float], steps: int) -> float:
    """Return the mean seconds per call. The first send element changes before each call."""
    WORLD.Barrier()
    start = MPI.Wtime()
    for step in range(steps):
        send[0] = step
        call()
    return float(WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)) / steps


def measure_case(comm: MPI.Comm, name: str, form: str, count: int) -> float:
    send = array("d", bytes(8 * count * (WORLD.size if options.pattern == "dense" else DEGREE)))
    method = {"blocking": name, "nonblocking": f"I{name.lower()}", "persistent": f"{name}_init"}
    call_method = partial(getattr(comm, method[form]), *make_call_arguments(send, count)[name])
    request = call_method() if form == "persistent" else None

    def start_and_wait() -> None:
        if request is None:
            call_method().Wait()
        else:
            request.Start()
            request.Wait()

    call = call_method if form == "blocking" else start_and_wait
    time_batch(call, send, 12)
    steps = 1 + int(float(options.time) / BATCH_COUNT / time_batch(call, send, 4))
    times = []
    for _ in range(BATCH_COUNT):
        wait_for_time_slice(b"b")
        times.append(time_batch(call, send, steps))
    if request is not None:
        request.Free()
    return statistics.median(times)


def main() -> None:
    if WORLD.rank == 0:
        print("pattern,op,form,size,median_us,result")
    for name in make_call_arguments(array("d"), 0):
        for form in "blocking", "nonblocking", "persistent":
            for size in map(int, options.size.split(",")):
                wait_for_time_slice(b"c")
                comm = (
                    WORLD.Dup()
                    if options.pattern == "dense"
                    else WORLD.Create_cart(MPI.Compute_dims(WORLD.size, 3), periods=[True] * 3)
                )
                microseconds = 1e6 * measure_case(comm, name, form, size // 8)
                comm.Free()
                if WORLD.rank == 0:
                    op = name.lower().removeprefix("neighbor_")
                    print(options.pattern, op, form, size, microseconds, "ok", sep=",", flush=True)


main()
