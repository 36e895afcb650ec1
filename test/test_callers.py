"""The graphs and call patterns of real applications."""

import graphs
import pytest
from cases import MEDIUM, REQUEST_FORMS, SMALL, TINY, make_case, run
from graphs import get_moore_offsets, make_irregular, make_stencil
from launch import Layout, parametrize_layout

SIZES = SMALL + MEDIUM
MESH = make_irregular(12, degree=4).isolate_ranks(0, 7)
CONNECTED_ONLY = [[14 if s or t else 0] for s, t in zip(MESH.sources, MESH.targets, strict=True)]
OCEAN = make_stencil((4, 3), get_moore_offsets(2), (1, 0)).isolate_ranks(4, 11)
SYMMETRIC = make_irregular(12, degree=4, symmetric=True).deduplicated()
IALLTOALLV = {"ops": "alltoallv", "forms": "nonblocking", "sizes": SIZES}
ALLTOALLW = {"ops": "alltoallw", "forms": "blocking", "types": "derived", "sizes": SIZES}

APPLICATION_CASES = {
    "dolfinx": [
        make_case("short_lived", MESH, scenario="churn", repeat=10, width=2, calls=2),
        make_case("three_in_flight", MESH, scenario="in_flight", width=3, **IALLTOALLV),
        make_case("skipping", MESH, calls=CONNECTED_ONLY, then="allreduce", **IALLTOALLV),
    ],
    "petsc": [
        make_case(
            "star_forest",
            MESH.with_options(reorder=True, weight=50),
            calls=CONNECTED_ONLY,
            types="derived",
            **IALLTOALLV | {"forms": REQUEST_FORMS},
        )
    ],
    "sparc": [
        make_case(
            "halo",
            make_stencil(
                (3, 2, 2), get_moore_offsets(3), (1, 0, 0), boundary="null", parent="cart"
            ).with_targets_as_sources(),
            hold=1,
            calls=40,
            free_early=True,
            habit="poll",
            **IALLTOALLV,
        )
    ],
    "nemo": [
        make_case(
            "four",
            make_stencil((4, 3), graphs.get_von_neumann_offsets(2), (1, 0)).isolate_ranks(4),
            hold=1,
            **IALLTOALLV,
        ),
        make_case("eight", OCEAN, hold=1, calls=40, **IALLTOALLV),
    ],
    "gamera": [
        make_case(
            "halo",
            make_stencil((3, 2, 2), get_moore_offsets(3)).deduplicated(),
            one_array=True,
            **ALLTOALLW,
        )
    ],
    "yaxt": [make_case("redistribution", make_irregular(12), copy="dup", **ALLTOALLW)],
    "nektar": [make_case("trial", SYMMETRIC, calls=60, hold=60, ops="alltoallv", forms="blocking")],
    "arcane": [make_case("own_order", SYMMETRIC.shuffled(1), reorder=True, ops="alltoallv")],
    "osu": [
        make_case(
            "moore",
            make_stencil((4, 3), get_moore_offsets(2)).with_targets_as_sources(),
            sizes=TINY,
            hold=12,
        )
    ],
}


@parametrize_layout(Layout((5, 1, 4, 2)), full=[Layout((12,))])
@pytest.mark.parametrize("caller", APPLICATION_CASES)
def test_application_pattern(custom, layout, caller):
    run(custom, layout, APPLICATION_CASES[caller])
