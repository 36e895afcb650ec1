"""Random jobs of the driver's scenario "mixture". The seed determines the whole job."""

import math
import random
from dataclasses import dataclass

import allocators
import cases
import dense
import exchange
import graphs
import reports
from cases import LARGE, MEDIUM, SMALL, TINY
from launch import Layout

CASES = 10
OPERATIONS = 10_000  # in a job; each is one collective of all its ranks

# Each is set in a quarter of the jobs.
MCA_CHOICES = {
    dense.SHARED_MEMORY_PARAMETER: (0, "64k", "1m"),
    "coll_cartneigh_merge_limit": (0, 100, "1m"),
    "coll_cartneigh_single_copy_min": (1, 5000),
    "coll_cartneigh_friend_threshold": (2,),
    "coll_cartneigh_cache_bypass": ("always",),
    "coll_nodeaware_algorithm": ("short", "medium", "long", "tree"),
    "coll_nodeaware_ports": (1, 2, 3),
    "coll_nodeaware_in_node": ("slices", "ring"),
    "coll_nodeaware_chunk": ("1k", "8k"),
    "coll_nodeaware_fan": (2, 3),
    "coll_nodeaware_exchange_algorithm": exchange.ALGORITHMS,
}
# Consecutive seeds have each of them.
PROVIDERS = ("none", "mixed", "heap", "mixed", "alloc_mem")
SIZES = (TINY, SMALL, SMALL * 2 + MEDIUM, SMALL * 10 + MEDIUM * 10 + LARGE)


@dataclass(frozen=True)
class Mixture:
    layout: Layout
    mode: str
    provider: str
    mca: dict
    cases: list[dict]


def draw_layout(rng):
    ranks = rng.choice((2, 3, 3, 4, 4, 5, 6, 8))
    hosts = rng.choice((1, rng.randint(2, min(ranks, 4)), rng.randint(2, min(ranks, 6))))
    ends = [0, *sorted(rng.sample(range(1, ranks), hosts - 1)), ranks]
    slots = tuple(end - start for start, end in zip(ends, ends[1:], strict=False))
    return Layout(slots, interleaved=1 < hosts < ranks and rng.random() < 0.4)


def draw_grid(rng, ranks):
    dims = []
    for _ in range(rng.randint(0, 2)):
        rest = ranks // math.prod(dims)
        dims.append(rng.choice([n for n in range(1, rest + 1) if rest % n == 0]))
    dims.append(ranks // math.prod(dims))
    return dims, [rng.randint(0, 1) for _ in dims]


def draw_graph(rng, ranks):
    dims, periods = draw_grid(rng, ranks)
    seed = rng.randrange(1 << 30)
    irregular = graphs.make_irregular(ranks, seed, degree=rng.randint(2, 6))
    box = graphs.get_moore_offsets(len(dims), radius=rng.randint(1, 2))
    offsets = rng.sample(box, rng.randint(1, min(len(box), 26)))
    boundary, parent = rng.choice(("dropped", "null")), rng.choice(("plain", "cart"))
    stencil = graphs.make_stencil(dims, offsets, periods, boundary, parent)
    choices = (
        irregular,
        irregular.with_options(create="distributed", reorder=rng.randint(0, 1)),
        irregular.isolate_ranks(*rng.sample(range(ranks), ranks // 3)),
        graphs.make_general(graphs.make_irregular(ranks, seed, symmetric=True)),
        graphs.make_complete(ranks).shuffled(seed),
        graphs.make_cart(dims, periods),
        graphs.make_halo(ranks),
        stencil,
        stencil.shuffled(seed),
    )
    return rng.choice(choices)


def draw_case(rng, name, layout, threaded):
    threads = rng.choice((1, 2, 4)) if threaded else 1
    types = rng.choice(("plain", "plain", "plain", "derived", "derived", "rows"))
    is_oversized = rng.random() < 0.3
    algorithms = ("", "direct", *cases.get_applicable_algorithms(layout))
    return cases.make_case(
        name,
        draw_graph(rng, layout.ranks),
        scenario="mixture",
        seed=rng.randrange(1 << 30),
        threads=threads,
        calls=OPERATIONS // CASES // threads,
        width=rng.choice((1, 2, 5, 20)),
        hold=rng.choice((1, 4, 12, 40)),
        delay=rng.choice((0, 100, 1000)),
        copy=rng.choice(("none", "none", "dup", "idup")),
        algorithm=rng.choice(("", rng.choice(algorithms))),
        request_algorithm=rng.choice(("", rng.choice(algorithms))),
        sizes=rng.choices(SIZES, k=3),
        phase=rng.choice((30, 300)),
        types=types,
        overlap=types == "plain" and rng.random() < 0.3,
        receive="roomy" if is_oversized else "exact",
        # The unpatched bindings reject an alltoall whose receive size exceeds its send size.
        ops=[op for op in cases.OPERATIONS if not is_oversized or op != "alltoall"],
        free_early=rng.random() < 0.3,
    )


def draw_mixture(seed, layout=None):
    rng = random.Random(seed)
    layout = layout or draw_layout(rng)
    mode = rng.choice(("world", "world", "threads"))
    mca = {name: rng.choice(values) for name, values in MCA_CHOICES.items() if rng.random() < 0.25}
    drawn_cases = [draw_case(rng, f"case{i}", layout, mode == "threads") for i in range(CASES)]
    mca |= allocators.LOWEST_THRESHOLD if rng.random() < 0.75 else {}
    return Mixture(layout, mode, PROVIDERS[seed % len(PROVIDERS)], mca, drawn_cases)


def run(mpi, mixture, mca=None):
    """Checks every result, and that cartneigh and nodeaware ran the calls."""
    mca = mixture.mca | (mca or {})
    mpi = allocators.select_provider(mpi, mixture.provider)
    job = cases.launch(mpi, mixture.layout, mixture.cases, mode=mixture.mode, mca=mca)
    for options in mixture.cases:
        name = options["name"]
        lines = [
            line for group in reports.group_by_communicator(job, name).values() for line in group
        ]
        exchanges = dense.get_total(job, name, "exchanges")
        served = reports.sum_field(lines, "calls") + dense.get_total(job, name, "calls") + exchanges
        assert exchanges, (name, served)
        # The bindings skip some empty calls.
        assert served.total() > mixture.layout.ranks * OPERATIONS // CASES * 0.6, (name, served)
    return job
