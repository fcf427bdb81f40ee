import json
import math

import pytest
from rig import wbtrace
from scipy import stats

SUMMARY = """\
transaction type: TPC-B (sort of)
scaling factor: 300
query mode: prepared
number of clients: {clients}
number of threads: 48
duration: 1000 s
number of transactions actually processed: {count}
latency average: {mean:.3f} ms
latency stddev: {stddev:.3f} ms
tps = {tps:.6f} (excluding connections establishing)
"""


def summary(tps, mean=None, stddev=30, clients=48):
    return SUMMARY.format(tps=tps, mean=mean or 48000 / tps, stddev=stddev, clients=clients, count=int(tps * 1000))


def progress(rates):
    return "".join(f"progress: {second}.0 s, {tps:.1f} tps, lat {48000 / tps:.3f} ms stddev 1.000\n"
                   for second, tps in enumerate(rates, 1))


@pytest.fixture
def compare(tmp_path):
    """Runs the command on files with these contents; a number stands for pgbench's summary."""

    def run(before, after, *options, **how):
        words = []
        for side, contents in ("before", before), ("after", after):
            words.append("--" + side)
            for number, content in enumerate(contents):
                words.append(tmp_path / f"{side}{number}")
                text = json.dumps(content) if isinstance(content, dict) else content
                words[-1].write_text(text if isinstance(text, str) else summary(text))
        return wbtrace("compare", *words, *options, **how)

    return run


def parsed(done):
    result = json.loads(done.stdout)
    assert result["schema"] == 1
    return result, {metric["name"]: metric for metric in result["metrics"]}


def test_one_run_a_side_shows_the_change_and_is_inconclusive(compare):
    """The figures by which the 2015 change to sync_file_range was judged."""
    sides = [summary(7872.135871, 6.094, 35.376)], [summary(9369.725595, 5.119, 24.423)]
    text = compare(*sides).stdout
    assert text.startswith("Inconclusive: throughput +19.0%, latency mean -16.0%.\n")
    assert max(map(len, text.splitlines())) <= 72
    result, metrics = parsed(compare(*sides, "--format", "json"))
    assert result["verdict"] == "inconclusive" and result["runs_needed"] > 1
    assert {name: round(metric["change_percent"], 1) for name, metric in metrics.items()} == {
        "tps": 19.0, "latency_mean": -16.0, "latency_stddev": -31.0}
    assert all(metric["verdict"] == "inconclusive" and metric["p_value"] is None for metric in metrics.values())


def test_every_figure_agrees_with_scipy(compare):
    _, metrics = parsed(compare([7872, 8011, 7650, 7933, 7790], [9369, 8900, 9720, 9105], "--format", "json"))
    for metric in metrics["tps"], metrics["latency_mean"]:
        before, after = ([math.log(value) for value in metric[side + "_values"]] for side in ("before", "after"))
        first, second = stats.sem(before) ** 2, stats.sem(after) ** 2
        degrees = (first + second) ** 2 / (first**2 / 4 + second**2 / 3)
        bounds = stats.t.interval(metric["confidence"], degrees, stats.tmean(after) - stats.tmean(before),
                                  math.sqrt(first + second))
        assert metric["before"] == pytest.approx(stats.gmean(metric["before_values"]))
        assert metric["p_value"] == pytest.approx(stats.ttest_ind(before, after, equal_var=False).pvalue)
        assert list(metric["interval_percent"].values()) == pytest.approx([100 * math.expm1(x) for x in bounds])


@pytest.mark.parametrize("after, verdict, status", [
    ([1200, 1205, 1195], "better", 0),
    ([800, 805, 795], "worse", 1),
    ([1001, 1004, 998], "equivalent", 0),
    ([700, 1000, 1400], "inconclusive", 125),
])
def test_fail_on_sets_the_status(compare, after, verdict, status):
    before = [1000, 1003, 997]
    assert parsed(compare(before, after, "--fail-on", "worse", "--format", "json", status=status))[0]["verdict"] == verdict
    assert compare(before, after, status=0).stdout.lower().startswith(verdict)


def test_the_margin_is_the_users(compare):
    sides = [1000, 1003, 997], [920, 923, 917]
    assert compare(*sides).stdout.startswith("Worse")
    assert compare(*sides, "--margin", "10%").stdout.startswith("Equivalent within 10%")


def test_a_file_can_hold_several_runs_and_be_a_pipe(tmp_path):
    (tmp_path / "after").write_text(summary(2000) + summary(2010))
    result, _ = parsed(wbtrace("compare", "--before", "/dev/stdin", "--after", tmp_path / "after", "--format", "json",
                               input=summary(1000) + summary(1010) + summary(990)))
    assert (result["before"]["runs"], result["after"]["runs"]) == (3, 2)


def test_progress_lines_give_the_stalled_seconds(compare):
    _, metrics = parsed(compare([progress([1000] * 60)], [progress(([1000] * 19 + [20]) * 3)], "--format", "json"))
    assert (metrics["stalled_seconds"]["before"], metrics["stalled_seconds"]["after"]) == (0, 3)
    assert metrics["tps"]["after"] == pytest.approx(951)


def test_another_load_is_listed(compare):
    result, _ = parsed(compare([summary(1000)], [summary(2000, clients=96)], "--format", "json"))
    assert result["differences"] == [{"name": "pgbench.number of clients", "before": ["48"], "after": ["96"]}]


def syncbench(fdatasync, open_datasync):
    rates = {"fdatasync 1x8kB": fdatasync, "open_datasync 1x8kB": open_datasync}
    return {"schema": 1, "methods": [{"id": name, "path": "/a", "ops_per_s": rate, "latency_ms": None}
                                     for name, rate in rates.items()]}


def test_syncbench_is_compared_method_by_method(compare):
    result, metrics = parsed(compare([syncbench(100 + n, 200 + n / 10) for n in range(4)],
                                     [syncbench(50 + n, 200 + n / 9) for n in range(4)], "--format", "json"))
    assert result["verdict"] == "worse"
    assert {name: metric["verdict"] for name, metric in metrics.items()} == {
        "fdatasync 1x8kB.ops_per_s": "worse", "open_datasync 1x8kB.ops_per_s": "equivalent"}


def test_markdown_and_html(compare):
    sides = [[progress([base + run + second % 7 for second in range(30)]) for run in range(3)] for base in (1000, 1500)]
    assert "| throughput, tps \\* | 1004 | 1504 | +49.8% |" in compare(*sides, "--format", "markdown").stdout
    page = compare(*sides, "--format", "html").stdout
    assert '<polygon class="before"' in page and '<polygon class="after"' in page


@pytest.mark.parametrize("content, complaint", [
    ("", "is empty"),
    ("Dear all,\n", "holds no lines of pgbench"),
    ('{"schema": 1, "load": {"tps": 1', "not valid JSON"),
    ('{"jobs": []}', "not wbtrace's JSON"),
    ('{"schema": 2, "load": {"tps": 1}}', "newer wbtrace"),
    ('{"schema": 1, "metrics": []}', "holds no run"),
    ('{"schema": 1, "load": {"tps": -5}}', "tps"),
    ('{"schema": 1, "load": {"tps": "fast"}}', "tps"),
    ('{"schema": 1, "load": ' + "[" * 100_000 + "]" * 100_000 + "}", "holds no run"),
], ids=range(9))
def test_a_bad_file_is_named_and_never_counts_as_worse(compare, content, complaint):
    done = compare([1000], [content], status=1)
    assert "after0" in done.stderr and complaint in done.stderr and not done.stdout
    compare([1000], [content], "--fail-on", "worse", status=125)


def test_a_missing_side_is_wrong_usage():
    assert "both sides" in wbtrace("compare", "--before", "x", "--fail-on", "worse", status=2).stderr
