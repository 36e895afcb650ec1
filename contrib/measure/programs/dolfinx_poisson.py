"""Solve Poisson's equation on the unit cube with DOLFINx: mesh, assembly and solve."""

import json

import ufl  # type: ignore
from dolfinx import fem, mesh  # type: ignore
from dolfinx.fem.petsc import LinearProblem  # type: ignore
from mpi4py import MPI

SIDE = 24
SOLVER = {"ksp_type": "cg", "pc_type": "jacobi", "ksp_rtol": 1e-10, "ksp_error_if_not_converged": 1}


def solve(side: int) -> list[float]:
    cube = mesh.create_unit_cube(MPI.COMM_WORLD, side, side, side)
    space = fem.functionspace(cube, ("Lagrange", 1))
    cube.topology.create_connectivity(2, 3)
    boundary = fem.locate_dofs_topological(space, 2, mesh.exterior_facet_indices(cube.topology))

    u, v, x = ufl.TrialFunction(space), ufl.TestFunction(space), ufl.SpatialCoordinate(cube)
    load = 1 + x[0] + 2 * x[1] ** 2 + 3 * x[0] * x[2]
    solution = LinearProblem(
        ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx,
        load * v * ufl.dx,
        bcs=[fem.dirichletbc(0.0, boundary, space)],
        petsc_options_prefix="poisson_",
        petsc_options=SOLVER,
    ).solve()

    integrals = [solution**2 * ufl.dx, solution * load * ufl.dx]
    return [float(cube.comm.allreduce(fem.assemble_scalar(fem.form(i)))) for i in integrals]


def main() -> None:
    solve(6)  # Compile the forms outside the timed region.
    MPI.COMM_WORLD.barrier()
    MPI.Pcontrol(1)
    answer = solve(SIDE)
    MPI.COMM_WORLD.barrier()
    MPI.Pcontrol(0)
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps({"answer": answer}))


main()
