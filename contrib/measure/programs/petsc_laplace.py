"""Solve a 3-D Laplace problem with PETSc, by CG with Jacobi. Takes PETSc's options and -solves."""

import ctypes
import json
import sys

from petsc4py import PETSc  # type: ignore

SIDE = 24
SOLVES = 20


def assemble_laplacian(grid: PETSc.DMDA) -> PETSc.Mat:
    matrix = grid.createMatrix()
    row, column = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
    (x0, x1), (y0, y1), (z0, z1) = grid.getRanges()
    for cell in ((x, y, z) for z in range(z0, z1) for y in range(y0, y1) for x in range(x0, x1)):
        row.index = cell
        matrix.setValueStencil(row, row, 6.0)
        for axis in range(3):
            for position in (cell[axis] - 1, cell[axis] + 1):
                if 0 <= position < SIDE:
                    column.index = (*cell[:axis], position, *cell[axis + 1 :])
                    matrix.setValueStencil(row, column, -1.0)
    matrix.assemble()
    return matrix


def main() -> None:
    PETSc.Options().insertString(" ".join(sys.argv[1:]))
    grid = PETSc.DMDA().create([SIDE] * 3, stencil_width=1, stencil_type="star")
    matrix = assemble_laplacian(grid)
    solution, load = matrix.createVecs()
    # An asymmetric load, so that a misplaced block changes the answer.
    load.setArray([1.0 + index % 17 for index in range(*load.getOwnershipRange())])

    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)
    solver.setErrorIfNotConverged(True)
    solver.setFromOptions()

    # petsc4py has no binding for it, and importing mpi4py would change the thread level.
    mpi_pcontrol = ctypes.CDLL(None).MPI_Pcontrol
    PETSc.COMM_WORLD.barrier()
    mpi_pcontrol(1)
    for _ in range(PETSc.Options().getInt("solves", SOLVES)):
        solver.solve(load, solution)
    PETSc.COMM_WORLD.barrier()
    mpi_pcontrol(0)

    answer = [solution.norm(), solution.dot(load), solution.max()[1]]
    PETSc.Sys.Print(json.dumps({"answer": answer}))
    for petsc_object in (solver, solution, load, matrix, grid):
        petsc_object.destroy()


main()
