"""Counters that wrap around in a long job. They start near their maximum, so short runs wrap too.

A ring's position wraps at its eighth cell. test_tags.py covers the tags, and all other counters
 that grow with a job have 64 bits.
"""

import dense
import graphs
import reports
from cases import LARGE, MEDIUM, TINY, make_case, run
from launch import Layout, parametrize_layout


@parametrize_layout(Layout((2,)))
def test_ring_positions(custom, layout):
    """A lagging reader makes the writer wait across the wrap, and a fast one polls that cell."""
    shapes = {"small": TINY, "medium": MEDIUM, "chunked": LARGE, "growing": [TINY, MEDIUM, LARGE]}
    # In this order, as a reader that lags from the start may map the link only after the last call.
    graphs_by_habit = {"none": graphs.make_complete(2), "lag": graphs.make_from_edges(2, [(0, 1)])}
    options = {"ops": "alltoall", "calls": 450, "phase": 150}
    cases = [
        make_case(f"{name}_{habit}", graph, sizes=sizes, habit=habit, **options)
        for name, sizes in shapes.items()
        for habit, graph in graphs_by_habit.items()
    ]
    job = run(custom, layout, cases)
    for name, lines in reports.group_by_communicator(job).items():
        assert max(line.blocks["shared-memory"] for line in lines) > 100, name


@parametrize_layout(Layout((2, 1)))
def test_tags_of_persistent_requests(custom, layout):
    """Several requests are active at once, and start in different orders."""
    requests = make_case(
        "requests", graphs.make_complete(3), scenario="start_orders", width=8, calls=20
    )
    job = run(custom, layout, [requests])
    assert reports.sum_field(reports.get_all_reports(job), "between_nodes")["messages"]
    job = dense.run(custom, layout, ["start_orders"])
    assert dense.get_total(job, "start_orders", "messages")["between"]
