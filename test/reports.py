"""Reading the lines that coll_cartneigh_report prints, to see which path a call took."""

import re
from collections import Counter
from dataclasses import dataclass

LINE = re.compile(
    r'cartneigh: "(?P<name>[^"]*)" rank (?P<rank>\d+) of (?P<size>\d+): (?P<detected>.*?); '
    r"calls: (?P<calls>none|\w+ \d+(?:, \w+ \d+)*); "
    r"blocks: (?P<blocks>self \d+, shared-memory \d+, merged \d+, direct \d+); "
    r"between nodes: (?P<messages>\d+) messages?, (?P<bytes>\d+) bytes? "
    r"\(direct sending: (?P<direct_messages>\d+) messages?, (?P<direct_bytes>\d+) bytes?\)"
)


def parse_counters(text):
    return Counter({name: int(count) for name, count in re.findall(r"([\w-]+) (\d+)", text)})


@dataclass
class Report:
    """The report line of one rank for one communicator."""

    name: str
    rank: int
    size: int
    detected: str
    calls: Counter
    blocks: Counter
    between_nodes: Counter


def parse(line):
    match = LINE.search(line)
    assert match, f"malformed report: {line}"
    traffic = ("messages", "bytes", "direct_messages", "direct_bytes")
    return Report(
        name=match["name"],
        rank=int(match["rank"]),
        size=int(match["size"]),
        detected=match["detected"],
        calls=parse_counters(match["calls"]),
        blocks=parse_counters(match["blocks"]),
        between_nodes=Counter({key: int(match[key]) for key in traffic}),
    )


def get_all_reports(job):
    job.require_cartneigh()
    return [parse(line) for line in job.stderr.splitlines() if 'cartneigh: "' in line]


def group_by_communicator(job, prefix=""):
    """Maps each communicator named prefix or prefix/* to its reports."""
    groups = {}
    for report in get_all_reports(job):
        unnamed = report.name.startswith("MPI COMM")
        if not unnamed and (not prefix or f"{report.name}/".startswith(f"{prefix}/")):
            groups.setdefault(report.name, []).append(report)
    assert groups, f"no report about {prefix!r} from\n{job.command}"
    return groups


def sum_field(reports, field):
    return sum((getattr(report, field) for report in reports), Counter())


def assert_algorithm(job, algorithm, prefix=""):
    """Asserts that each communicator under prefix ran calls with algorithm."""
    for name, reports in group_by_communicator(job, prefix).items():
        calls = sum_field(reports, "calls")
        assert calls[algorithm] > 0, f"{name} never used {algorithm}: {calls}\n{job.command}"


def assert_routes(job, prefix="", used=(), unused=()):
    """Asserts that each communicator under prefix used all routes in used and none in unused."""
    for name, reports in group_by_communicator(job, prefix).items():
        blocks = sum_field(reports, "blocks")
        message = f"{name} sent {blocks}\n{job.command}"
        assert all(blocks[route] > 0 for route in used), message
        assert all(blocks[route] == 0 for route in unused), message


def assert_route_used(job, prefix, route):
    """Asserts that some communicator under prefix used route. The selection decides which do."""
    groups = group_by_communicator(job, prefix).values()
    assert any(sum_field(reports, "blocks")[route] for reports in groups), job.command


def assert_detected(job, pattern, prefix=""):
    for name, reports in group_by_communicator(job, prefix).items():
        for report in reports:
            assert re.match(pattern, report.detected), f"{name}: {report.detected}\n{job.command}"
