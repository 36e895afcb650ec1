"""Dense calls in programs that overlap them with other work. A bug here is usually a hang."""

import dense
import hazards
import pytest
from launch import INTERLEAVED, Layout, parametrize_layout

PAIR = Layout((2,))


@parametrize_layout(PAIR, Layout((1, 1)))
def test_calls_advance_together(either, layout):
    # btl/tcp sends what exceeds the socket's buffer only when the sender is inside MPI again.
    buffers = {"btl_tcp_sndbuf": 1 << 20, "btl_tcp_rcvbuf": 1 << 20}
    job = hazards.run(either, layout, ["calls_advance_together"], mca=buffers)
    assert (
        dense.get_total(job, "overlap", "messages")["between" if layout.spans_hosts else "shared"]
        > 2000
    )


def test_receiver_pulls_from_a_sender_that_polls_rarely(either):
    job = hazards.run(either, PAIR, ["receiver_pulls"])
    assert dense.get_total(job, "overlap", "messages")["in_node"]


def test_source_leads_in_shared_memory(custom):
    job = hazards.run(custom, PAIR, ["source_leads"])
    assert dense.get_total(job, "overlap", "messages")["shared"] > 8 * 1200


@pytest.mark.parametrize(
    ("layout", "pml", "shared_memory"),
    [
        (PAIR, "ob1", "16M"),
        (Layout((5,)), "ob1", "200K"),
        (INTERLEAVED, "ob1", "16M"),
        (Layout((2, 2)), "ucx", "16M"),
    ],
    ids=str,
)
def test_mixed_calls_in_flight(custom, layout, pml, shared_memory):
    mca = hazards.select_pml(custom, pml) | {dense.SHARED_MEMORY_PARAMETER: shared_memory}
    job = hazards.run(custom, layout, ["mixed_calls_in_flight"], mca)
    assert dense.get_total(job, "overlap", "messages")["shared"]


@parametrize_layout(PAIR, Layout((3,)))
def test_idle_communicators_and_requests_hold_no_buffers(custom, layout):
    job = hazards.run(custom, layout, ["idle_users_hold_no_buffers"])
    assert set(dense.get_total(job, "busy", "messages")) == {"shared"}


@pytest.mark.parametrize("yields", [0, 1])
def test_waiting_threads_sleep(either, yields):
    mca = {"mpi_yield_when_idle": yields}
    job = hazards.run(
        either, PAIR, ["waiting_threads_sleep"], mca, options=["-x", "THREAD_MULTIPLE=1"]
    )
    assert set(dense.get_total(job, "overlap", "messages")) == {"shared", "in_node"}
