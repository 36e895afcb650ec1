"""Integrate a periodic 3-D Schroedinger equation with mpi4py-fft, by the split-step method.

Each step has a forward and a backward FFT, whose transposes are MPI_Alltoallw calls with subarray
types. The steps are unitary, so an error in any of them remains in the answer.
"""

import argparse
import json

import numpy as np
from mpi4py import MPI
from mpi4py_fft import PFFT  # type: ignore

SHAPE = (32, 32, 32)
TIME_STEP = 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slab", action="store_true", help="distribute one axis instead of two")
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()

    world = MPI.COMM_WORLD
    fft = PFFT(world, SHAPE, dtype=complex, grid=(-1,) if options.slab else None)
    positions = np.indices(SHAPE)[:, *fft.local_slice(False)] * (2 * np.pi / SHAPE[0])
    frequencies = np.fft.fftfreq(SHAPE[0], 1 / SHAPE[0])
    wave_vectors = frequencies[np.indices(SHAPE)[:, *fft.local_slice(True)]]
    x, y, z = positions
    # No symmetry in either field, so that a misplaced block changes the answer.
    initial_state = np.exp(np.sin(x + 1) + np.cos(2 * y + z) + 1j * np.sin(z + 2))
    potential_factor = np.exp(-1j * TIME_STEP * (np.cos(x + 2 * y) + np.sin(z + 1)))
    kinetic_factor = np.exp(-0.5j * TIME_STEP * (wave_vectors**2).sum(axis=0))

    state = initial_state
    world.Barrier()
    MPI.Pcontrol(1)
    for _ in range(options.steps):
        state = fft.backward(kinetic_factor * fft.forward(potential_factor * state))
    world.Barrier()
    MPI.Pcontrol(0)

    initial_norm, norm, overlap = (
        world.allreduce(complex(np.vdot(a, b)))
        for a, b in ((initial_state, initial_state), (state, state), (initial_state, state))
    )
    if not np.isclose(norm, initial_norm, rtol=1e-10):
        raise SystemExit(f"the squared norm is {norm.real}; expected {initial_norm.real}")
    if world.rank == 0:
        print(json.dumps({"answer": [overlap.real, overlap.imag]}))
    fft.destroy()


main()
