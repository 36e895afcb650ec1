"""cartneigh-tune, and the files that it writes."""

import re
from pathlib import Path

import cases
import counters
import dense
import graphs
import pytest
from launch import UNEVEN, Layout
from planning import get_error_message, get_plan

VERSION_1 = Path(__file__).parent / "data/version-1.tuning"
FILE_PARAMETER = "coll_cartneigh_tuning_file"
HEADER = "cartneigh_tuning_version = 1\n"
SINGLE_COPY = HEADER + "single_copy_min = 1k\n"
PAIR = Layout((2,))


def read_settings(path):
    return dict(re.findall(r"^(\w+) = (\w+)$", path.read_text(), re.M))


def get_predictions(mpi, arguments):
    """Plans that between them depend on every cost."""
    calls = ("--stencil box --size 3000", "--size 1m")
    return [get_plan(mpi, f"--layout 12x4 {call} {arguments}") for call in calls]


def write_file(directory, text, name="tuning"):
    (directory / name).write_bytes(text.encode())
    return directory / name


def uses_single_copy(job):
    return "fallbacks_single_copy" in counters.get_totals(job)


def test_every_setting_of_version_1_is_read(custom):
    stored = read_settings(VERSION_1)
    del stored["cartneigh_tuning_version"], stored["single_copy_min"]
    set_options = " ".join(f"--set {name}={value}" for name, value in stored.items())
    from_file = get_predictions(custom, f"--tuning {VERSION_1}")
    assert from_file == get_predictions(custom, set_options) != get_predictions(custom, "")


def test_costs_with_units_equal_their_whole_numbers(custom, tmp_path, monkeypatch):
    costs = {
        "network_message_cost": "9us",
        "network_byte_cost": "0.333 ns",
        "network_latency": "0.000007s",
        "link_byte_cost": "222PS",
        "port_contention": "5.5%",
        "eager_limit": "31 KiB",
        "node_message_cost": ".044 \N{MICRO SIGN}s",
        "copy_byte_cost": "0.0000000209ms",
        "single_copy_min": "Off",
    }
    path = write_file(tmp_path, HEADER + "".join(f"{k} = {v}\n" for k, v in costs.items()))
    expected = get_predictions(custom, f"--tuning {VERSION_1}")
    assert get_predictions(custom, f"--tuning {path}") == expected
    set_options = " ".join(f"--set '{name}={value}'" for name, value in costs.items())
    assert get_predictions(custom, set_options) == expected

    for name, value in costs.items():
        monkeypatch.setenv(f"OMPI_MCA_coll_cartneigh_{name}", value)
    options = ["--param", "coll", "cartneigh", "--level", "9", "--parsable"]
    listing = custom.run_tool("ompi_info", *options)
    values = dict(re.findall(r":param:coll_cartneigh_(\w+):value:(.*)", listing))
    stored = read_settings(VERSION_1) | {"single_copy_min": str(2**31 - 1)}
    assert {name: values[name] for name in costs} == {name: stored[name] for name in costs}


@pytest.mark.parametrize("value", ["1.5", "3ms", "0.4ps", "1,2us", "12uss", "-1us", "us", "off"])
def test_invalid_time_is_reported_with_the_units(custom, value):
    message = get_error_message(custom, f"--layout 2x2 --set network_latency={value}")
    assert f'in ps, ns, us, ms or s, as in 1.2us, not "{value}"' in message


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.upper().replace(" = ", "=").strip(),
        lambda text: text.replace("\n", " \t# why\n\n  ").replace("31744", '"31k"'),
    ],
    ids=["windows", "carriage_returns", "capitals", "comments"],
)
def test_file_format_variants(custom, tmp_path, save):
    path = write_file(tmp_path, save(VERSION_1.read_text()))
    assert get_predictions(custom, f"--tuning {path}") == get_predictions(
        custom, f"--tuning {VERSION_1}"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the file must begin with"),
        ("# note\nnetwork_latency = 5\n", "2: the file must begin with"),
        ("cartneigh_tuning_version = 2\n", "1: version 2 is from a later release"),
        (HEADER + "\nlatency = 5\n", '3: there is no setting "latency"'),
        (HEADER + "network_latency\n", "2: network_latency needs one value"),
        (HEADER + "network_latency = 1.5\n", "2: network_latency must be a whole number"),
        (HEADER + "network_latency = 2m\n", "2: network_latency must be a whole number"),
        (HEADER + "copy_byte_cost = 99999999999\n", "2: copy_byte_cost must be a whole number"),
        (HEADER + "network_latency = 12 000\n", "2: network_latency must be a whole number"),
        (HEADER + "network_latency = 0us\n", "2: network_latency must not be 0"),
        (HEADER + "eager_limit = 12us\n", '2: eager_limit must be "off", a whole number of bytes'),
        (HEADER + "eager_limit = 1\neager_limit = 2\n", "3: eager_limit is given twice"),
        (HEADER + "\0", "2: this is not plain text"),
        (HEADER + "x" * 2000, "2: the line has more than 1000 bytes"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_malformed_file_is_reported_with_line_and_cause(custom, tmp_path, text, message):
    path = write_file(tmp_path, text)
    assert f"{path}:{message}" in get_error_message(custom, f"--layout 2x2 --tuning {path}")


def test_job_uses_the_file_unless_a_parameter_overrides_it(either, tmp_path):
    mca = {FILE_PARAMETER: write_file(tmp_path, SINGLE_COPY)}
    assert uses_single_copy(counters.launch(either, PAIR, size=2000, mca=mca))
    mca["coll_cartneigh_single_copy_min"] = "4k"
    assert not uses_single_copy(counters.launch(either, PAIR, size=2000, mca=mca))


def test_job_finds_the_file_in_sysconfdir(custom, tmp_path, monkeypatch):
    write_file(tmp_path, SINGLE_COPY, "cartneigh-tuning.conf")
    monkeypatch.setenv("OPAL_SYSCONFDIR", str(tmp_path))
    assert uses_single_copy(counters.launch(custom, PAIR, size=2000))
    assert not uses_single_copy(
        counters.launch(custom, PAIR, size=2000, mca={FILE_PARAMETER: "none"})
    )


def test_job_reports_and_ignores_an_invalid_file(either, tmp_path):
    path = write_file(tmp_path, SINGLE_COPY + "network_latency = soon\n")
    job = counters.launch(either, PAIR, size=2000, mca={FILE_PARAMETER: path})
    assert re.search(rf'{path}\s+Line +: 3\s+Cause +: .*"soon"', job.stdout + job.stderr)
    assert not uses_single_copy(job)


def test_job_reports_a_missing_file(custom, tmp_path):
    job = counters.launch(custom, PAIR, mca={FILE_PARAMETER: tmp_path / "absent"})
    assert re.search(r"absent\s+Cause +: No such file", job.stdout + job.stderr)


def test_ranks_with_different_files_agree(custom, tmp_path):
    names = list(read_settings(VERSION_1))[1:]
    extremes = [
        {name: 1 if (i + rank) % period == 0 else 2_000_000_000 for i, name in enumerate(names)}
        for rank, period in ((0, 2), (1, 2), (0, 1))
    ]
    texts = [HEADER + "".join(f"{k} = {v}\n" for k, v in values.items()) for values in extremes]
    files = [write_file(tmp_path, text, str(i)) for i, text in enumerate([*texts, "nonsense"])]
    groups = [(1, {FILE_PARAMETER: path}) for path in (*files, VERSION_1, tmp_path / "absent")]
    options = {"ops": cases.VECTOR_OPS, "sizes": cases.MIXED}
    neighbors = [
        cases.make_case("halo", graphs.make_halo(6), **options),
        cases.make_case("complete", graphs.make_complete(6), **options),
    ]
    cases.run(custom, UNEVEN, neighbors, groups=groups)
    dense.run(custom, UNEVEN, ["smoke", "long_sums"], groups=groups)


@pytest.mark.parametrize("limit", [1000, 15360, 31744])
def test_dense_collectives_with_a_low_eager_limit(custom, tmp_path, limit):
    mca = {FILE_PARAMETER: write_file(tmp_path, f"{HEADER}eager_limit = {limit}\n")}
    dense.run(custom, UNEVEN, ["smoke", "derived/blocking", "large/nonblocking"], mca=mca)


def test_tune_replaces_a_file_with_every_cost_parameter(custom, tmp_path):
    path = write_file(tmp_path, "the old file")
    with path.open() as reader:
        job = custom.mpirun(Layout((2, 2)), [custom.prefix / "bin/cartneigh-tune", path])
        assert job.status == 0, job.describe()
        assert reader.read() == "the old file"
    assert "between nodes: 2 x" in job.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert read_settings(path).keys() | {"single_copy_min"} == read_settings(VERSION_1).keys()
    assert get_predictions(custom, f"--tuning {path}") != get_predictions(custom, "")


@pytest.mark.parametrize(
    ("ranks", "argument", "message"),
    [
        (1, "file", "one rank has nothing to measure"),
        (2, "--fast", 'unexpected argument "--fast"'),
        (2, "nowhere/file", "cannot write nowhere/file: No such file"),
        (2, ".", "it is not a regular file"),
    ],
)
def test_tune_validates_arguments_before_it_measures(plugin, ranks, argument, message):
    job = plugin.mpirun(Layout((ranks,)), [plugin.prefix / "bin/cartneigh-tune", argument])
    assert job.status != 0
    assert message in job.stderr
    assert "in a node" not in job.stderr
