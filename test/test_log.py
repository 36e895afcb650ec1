"""The decisions and fallbacks that coll_base_verbose logs."""

import re

import counters
from launch import Layout

TWO_BY_TWO = Layout((2, 2))
PREFIX = r"cartneigh: communicator \S+ \(.*\) rank 0 of \d: "


def get_log(mpi, layout, **mca):
    """Returns the messages of rank 0 that name a communicator."""
    job = counters.launch(mpi, layout, mca=mca)
    return re.findall(PREFIX + "(.*)", job.stderr)


def count_matches(messages, pattern):
    return sum(bool(re.match(pattern, message)) for message in messages)


def test_decisions_are_logged(either):
    messages = get_log(either, TWO_BY_TWO, coll_base_verbose=40)
    for pattern in (
        r"graph analysis: \d+ stencil offsets",
        r"neighbor calls with tag set \d+ start with \w+",
        r"neighbor call 6 with tag set \d+: selected \w+",
        r"dense collectives: 2 nodes, 2 ranks on this node",
        r"allreduce of 8 bytes: algorithm \w+, 1 chunks",
        r"dense calls with tag set 0 use shared memory",
    ):
        assert count_matches(messages, pattern) > 0, messages


def test_each_fallback_is_logged_once_with_its_cause(custom):
    messages = get_log(custom, Layout((2,)), coll_base_verbose=20, coll_cartneigh_shared_memory=0)
    assert count_matches(messages, r"fallbacks_no_shared_memory \+\d+: Blocks sent") == 1, messages
    assert count_matches(messages, r"dense calls .* cannot allocate shared memory") > 0, messages
    assert count_matches(messages, r"allreduce of") == 0


def test_nothing_is_logged_by_default(custom):
    assert get_log(custom, Layout((2,)), coll_cartneigh_shared_memory=0) == []
