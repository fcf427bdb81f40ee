"""compare on what fio, sysbench and a user's own command print."""

import json
from pathlib import Path

import pytest
from rig import run, wbtrace

JOBS = """\
[global]
size=1m
time_based
runtime=300ms
[mixed]
rw=randrw
numjobs=2
[log]
rw=write
rate_iops=100
fdatasync=1
"""


@pytest.fixture(autouse=True)
def in_a_new_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compared(before, after, *options):
    for name, text in ("before", before), ("after", after):
        Path(name).write_text(text)
    result = json.loads(wbtrace("compare", "--before", "before", "--after", "after", *options, "--format", "json").stdout)
    return result, {metric["name"]: metric for metric in result["metrics"]}


def primary(metrics):
    return {name for name, metric in metrics.items() if metric["primary"]}


def test_fios_jobs_and_directions_are_kept_apart_in_json_and_in_text():
    output = run("fio", "--output-format=normal,json", "-", input=JOBS).stdout
    start, end = output.index("\n{"), output.index("\n}") + 2
    jobs = json.loads(output[start:end])["jobs"]
    result, metrics = compared(output[start:end], output[:start] + output[end:])
    assert result["before"]["runs"] == result["after"]["runs"] == 1 and not result["warnings"]
    wanted = {"mixed.read.bandwidth": sum(job["read"]["bw_bytes"] for job in jobs[:2]) / 2**20,
              "mixed.write.iops": sum(job["write"]["iops"] for job in jobs[:2]),
              "mixed.write.latency_p99": max(job["write"]["clat_ns"]["percentile"]["99.000000"] for job in jobs[:2]) / 1e6,
              "log.sync.latency_p99": jobs[2]["sync"]["lat_ns"]["percentile"]["99.000000"] / 1e6}
    for name, value in wanted.items():
        assert metrics[name]["before"] == pytest.approx(value), name
        assert metrics[name]["after"] == pytest.approx(value, rel=0.2), name
    assert primary(metrics) == {"mixed.read.bandwidth", "mixed.read.latency_p99", "mixed.write.bandwidth",
                                "mixed.write.latency_p99", "log.write.latency_p99", "log.sync.latency_p99"}
    assert "tps" in metrics and compared(output, output)[0]["before"]["runs"] == 1


def fio_runs(reads, writes, options=None):
    """JSON of one run for each pair of rates, with a reader and a writer."""

    def job(name, direction, iops):
        return {"jobname": name, "error": 0 if iops else 5, direction: {
            "iops": iops, "bw_bytes": iops * 4096, "clat_ns": {"mean": 1e6, "max": 3e6, "percentile": {"99.000000": 2e6}}}}

    return "".join(json.dumps({"fio version": "fio-3.33", "global options": options or {},
                               "jobs": [job("r", "read", read), job("w", "write", write)]}) + "\n" for read, write in zip(reads, writes))


STEADY = [100, 100.1, 99.9, 100.2, 99.8, 100.3]


def test_a_job_that_starved_or_changed_its_unit_is_no_all_clear():
    assert compared(fio_runs(STEADY, STEADY), fio_runs(STEADY, STEADY))[0]["verdict"] == "equivalent"
    for reads in [0] * 6, [0, 0, 0, 0, 100, 100.1]:
        result, _ = compared(fio_runs(STEADY, STEADY), fio_runs(reads, STEADY))
        assert result["verdict"] == "inconclusive" and "1 result missing" in result["summary"]
        assert any("job r ended with error 5" in warning for warning in result["warnings"])
    in_ms, in_s = ("".join(f"metric: rate {rate} higher\nmetric: lat 5 {unit} lower\n" for rate in STEADY) for unit in ("ms", "s"))
    assert compared(in_ms, in_s)[0]["verdict"] == "inconclusive"


def test_a_fixed_rate_that_is_missed_now_and_then_is_no_all_clear():
    paced, fast = {"rate_iops": "100"}, [10 * rate for rate in STEADY]
    result, metrics = compared(fio_runs(fast, STEADY, paced), fio_runs(fast, STEADY, paced))
    assert result["verdict"] == "equivalent" and metrics["r.read.bandwidth"]["primary"] and not metrics["w.write.bandwidth"]["primary"]
    result, _ = compared(fio_runs(fast, STEADY, paced), fio_runs(fast, [100, 30, 95, 20, 50, 40], paced))
    assert result["verdict"] == "inconclusive" and "w.write bandwidth -5" in result["summary"]


def test_fios_groups_are_one_run_unless_they_repeat_a_job():
    def runs_of(second):
        output = run("fio", "--output-format=json", "-", input=f"[global]\nsize=1m\nstonewall\n[a]\nrw=write\n[{second}]\nrw=write\n").stdout
        result, metrics = compared(output, output)
        return result["before"]["runs"], "b.write.bandwidth" in metrics

    assert runs_of("b") == (1, True) and runs_of("a") == (2, False)


def test_a_latency_logs_reads_and_writes_are_kept_apart():
    def log(write_ns):
        return "".join(f"{ms}, 1000000, 0, 4096, 0\n{ms}, {write_ns}, 1, 65536, 0\n" for ms in range(10, 4010, 10))

    _, metrics = compared(log(2_000_000), log(9_000_000))
    assert metrics["read.latency_p99"]["change_percent"] == 0
    assert metrics["write.latency_mean"]["after"] == pytest.approx(9)
    assert metrics["write.bandwidth"]["before"] == pytest.approx(6.25, rel=0.01)
    assert not metrics["latency_p99"]["primary"]


def test_sysbenchs_summary_and_latencies_count():
    def sysbench(*options):
        return run("sysbench", "cpu", "--cpu-max-prime=50000", *options, "run").stdout

    def stated(output, label):
        return float(output.split(label)[1].split()[0].rstrip("s"))

    brief, full = sysbench("--time=1"), sysbench("--time=2", "--report-interval=1")
    result, metrics = compared(brief + sysbench("--events=20"), full)
    assert (result["before"]["runs"], result["after"]["runs"]) == (2, 1)
    assert metrics["tps"]["after"] == pytest.approx(stated(full, "number of events:") / stated(full, "total time:"))
    for name, label in dict(mean="avg:", p95="95th percentile:", max="max:").items():
        assert metrics["latency_" + name]["after"] == pytest.approx(stated(full, label))
    assert primary(metrics) == {"tps", "latency_p95"}

    lines = "".join(f"[ {second}s ] thds: 1 eps: 100.00 lat (ms,95%): {second}.00\n" for second in (1, 2, 6))
    assert compared(lines, lines)[1]["interval_p95"]["before"] == pytest.approx(3)


def test_a_commands_own_metrics():
    def runs(rates, line="metric: files {} files/s higher\nmetric: depth 7\n"):
        return "".join(line.format(rate) for rate in rates)

    result, metrics = compared(runs([100, 101, 99]), runs([50, 51, 49], "> Metric:\tfiles = {} files/s Higher\r\n> metric: depth 7\r\n"))
    assert result["verdict"] == "worse" and primary(metrics) == {"own.files"}
    assert metrics["own.files"]["unit"] == "files/s" and metrics["own.depth"]["neutral"]
    result, _ = compared(runs([100]) + "metric: size big\n", runs([50]))
    assert "'metric: size big' is left out" in result["warnings"][0]


def test_pairs_and_primary_metrics_are_the_users_to_name():
    before, after = ("".join(f"metric: wait {ms}\n" for ms in side) for side in ([100, 200, 150, 400], [121, 240, 179, 481]))
    assert compared(before, after, "--primary", "own.wait:lower")[0]["verdict"] == "inconclusive"
    assert compared(before, after, "--primary", "own.*:lower", "--paired")[0]["verdict"] == "worse"
    assert compared(before, after, "--primary", "own.*:higher", "--paired")[0]["verdict"] == "better"
    words = ["compare", "--before", "before", "--after", "after"]
    assert "--primary, such as own.wait" in wbtrace(*words, status=1).stderr
    assert "neither good nor bad" in wbtrace(*words, "--primary", "own.wait", status=2).stderr
    assert "one of own.wait" in wbtrace(*words, "--primary", "tps", status=2).stderr
    assert "as many runs" in wbtrace(*words, "before", "--paired", status=2).stderr
