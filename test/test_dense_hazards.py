"""The dense collectives with concurrent traffic, unusual communicators and limited resources."""

import pytest
from cases import FORMS
from dense import (
    RANK_PER_HOST,
    SEVEN_RANKS,
    SHARED_MEMORY_PARAMETER,
    TWO_BY_TWO,
    get_all_reports,
    get_total,
    launch,
    run,
    run_mismatch,
)
from launch import INTERLEAVED, UNEVEN, Layout, parametrize_layout

PROGRESS = ("in_flight", "start_alone", "traffic", "start_orders", "leave_mpi")
WORKLOAD = ("smoke", "long_sums", "derived/blocking", "in_flight/blocking", "start_orders")
THREE_RANK_LAYOUTS = (Layout((3,)), Layout((2, 1)))


@parametrize_layout(Layout((2,)), SEVEN_RANKS, INTERLEAVED, RANK_PER_HOST[0])
def test_progress(custom, layout):
    run(custom, layout, PROGRESS)


@parametrize_layout(Layout((3,)), TWO_BY_TWO)
def test_senders_far_ahead(custom, layout):
    job = run(custom, layout, ["run_ahead", "opposite_waits"])
    assert get_total(job, "opposite_waits", "messages")["shared"], job.command


@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_root_running_ahead_takes_bounded_memory(custom, layout):
    run(custom, layout, ["run_ahead_memory"])


@parametrize_layout(Layout((3,)), UNEVEN)
def test_counts_types_and_buffers_change_on_some_ranks_only(custom, layout):
    run(custom, layout, ["changing"])


@parametrize_layout(Layout((3,)), TWO_BY_TWO)
def test_threads_on_different_communicators(custom, layout):
    run(custom, layout, ["threads"], mode="threads")


@parametrize_layout(Layout((3,)), UNEVEN)
def test_handles_freed_before_the_request_which_breaks_stock(custom, layout):
    run(custom, layout, ["freed_arguments", "freed_comm"])


@parametrize_layout(SEVEN_RANKS, INTERLEAVED)
def test_split_duplicated_merged_and_unfreed_communicators(custom, layout):
    run(custom, layout, ["split", "dup", "inter", "unfreed"])


@parametrize_layout(*THREE_RANK_LAYOUTS)
def test_session(custom, layout):
    run(custom, layout, ["smoke", "user_ops"], mode="session")


@parametrize_layout(Layout((4,)), TWO_BY_TWO)
def test_reductions_over_several_jobs_use_the_fallback_component(custom, layout):
    job = launch(
        custom, layout, ["smoke", "user_ops", "mixed_types"], mode="spawn", groups=[(2, {})]
    )
    # Between hosts coll/han creates subcommunicators, whose creation rounds are always ours.
    creation_rounds = {"allreduce"} if layout.spans_hosts else set()
    assert set(get_total(job, "smoke", "calls")) == {"bcast", "allgatherv"} | creation_rounds


@parametrize_layout(*THREE_RANK_LAYOUTS)
def test_communicator_churn_uses_bounded_resources(custom, layout):
    job = run(custom, layout, ["churn"], mca={SHARED_MEMORY_PARAMETER: 2 << 20})
    for form in FORMS:
        assert get_total(job, f"churn/{form}/after", "messages")["shared"], job.command


@parametrize_layout(*THREE_RANK_LAYOUTS)
def test_thousand_live_communicators(custom, layout):
    run(custom, layout, ["many_live"])


@parametrize_layout(Layout((3,)), UNEVEN)
def test_shared_memory_off(custom, layout):
    job = run(custom, layout, WORKLOAD, mca={SHARED_MEMORY_PARAMETER: 0})
    assert not any(report.messages["shared"] for report in get_all_reports(job))


@parametrize_layout(Layout((6,)), UNEVEN)
def test_shared_memory_tiny_or_missing_on_some_ranks(custom, layout):
    sizes = (16 << 20, 0, 20_000, 4096, 100_000, 16 << 20)
    run(custom, layout, WORKLOAD, groups=[(1, {SHARED_MEMORY_PARAMETER: size}) for size in sizes])


@parametrize_layout(Layout((3,)))
def test_single_copy_forbidden(custom, layout):
    run(custom, layout, ["large/blocking"], mca={"smsc": "^cma,knem,xpmem"})


@parametrize_layout(Layout((4,)), UNEVEN)
@pytest.mark.parametrize("memory", [0, 1 << 20])
def test_counts_that_do_not_match(custom, layout, memory):
    run_mismatch(custom, layout, {SHARED_MEMORY_PARAMETER: memory})


@parametrize_layout(UNEVEN)
def test_ranks_with_different_parameters_use_those_of_rank_0(custom, layout):
    algorithms = ("long", "short", "tree", "auto", "medium", "short")
    settings = [
        {
            "coll_nodeaware_algorithm": algorithm,
            "coll_nodeaware_chunk": 4096 << rank,
            "coll_cartneigh_network_byte_cost": 10**rank,
        }
        for rank, algorithm in enumerate(algorithms)
    ]
    job = run(custom, layout, ["long_sums"], groups=[(1, values) for values in settings])
    assert set(get_total(job, "long_sums", "algorithms")) == {"long"}
