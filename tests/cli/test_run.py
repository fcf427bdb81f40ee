"""The load driver without tracing, on whatever file system holds the temporary directory."""

import json
import os
import re
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from rig import WBTRACE, report_of, run, wait_until, wbtrace

SMALL = "--no-trace --format json --data-size 4MB --wal-segment-size 256kB --max-wal-size 2MB".split()
ONE_CHECKPOINT = "--duration 1s --checkpoint-interval 500ms --completion-target 0 --wal-sync-method none"


def drive(path, options, *more):
    document = json.loads(wbtrace("run", "--path", path, *SMALL, *options.split(), *more).stdout)
    assert not list(path.glob("wbtrace-*"))
    return document


def system_calls(path, options):
    """(name, file, other arguments) of each call on the driver's files, after they are filled."""
    log = path / "strace"
    run("strace", "-ff", "-y", "-s0", "--seccomp-bpf", "-o", log, "-e",
        "trace=execve,openat,pwrite64,pwritev2,fsync,fdatasync,sync_file_range,fallocate",
        WBTRACE, "run", "--path", path, *SMALL, *options.split())
    children = [text for text in map(Path.read_text, path.glob("strace.*")) if not text.startswith("execve")]
    calls = re.findall(r"^(\w+)\((.*(data|table|wal|other)-\d{6}.*)", "".join(children), re.MULTILINE)
    return [(name, file, text.rpartition(") =")[0].split(", ")[1:]) for name, text, file in calls]


def arguments_of(calls, name, file):
    return [arguments for call, kind, arguments in calls if (call, kind) == (name, file)]


@contextmanager
def running(path, options="--duration 60s"):
    """Yields the driver and its children by name, once it has printed a progress line."""
    command = [WBTRACE, "run", "--path", path, *SMALL, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
        try:
            next(line for line in driver.stderr if line.startswith("progress:"))
            pids = run("ps", "-o", "comm=,pid=", "--ppid", driver.pid).stdout.split()
            yield driver, dict(zip(pids[::2], map(int, pids[1::2])))
        finally:
            driver.kill()


def test_progress_lines_start_as_pgbench_does_and_the_trace_repeats_the_result(tmp_path):
    trace = tmp_path / "trace"
    done = wbtrace("run", "--path", tmp_path, *SMALL, "--duration", "2s", "--clients", 48, "-o", trace,
                   "--checkpoint-interval", "600ms")
    assert re.search(r"^progress: 1\.\d s, \d+\.\d tps, lat \d+\.\d{3} ms stddev \d+\.\d{3}", done.stderr, re.MULTILINE)
    load = json.loads(done.stdout)["load"]
    assert set(load["latency_ms"]) >= {"mean", "stddev", "p50", "p99", "p999", "max"}
    assert load["checkpoints"][0]["start_s"] >= 0.6
    assert {key: load[key] for key in report_of(trace)["load"]} == report_of(trace)["load"]


def test_a_seed_repeats_the_load(tmp_path):
    options = "--duration 500ms --rate 2000 --wal-sync-method none --checkpoint-interval 0 --seed"
    counts = [drive(tmp_path, options, seed)["load"]["transactions"] for seed in (7, 7, 8)]
    assert counts[0] == counts[1] != counts[2]
    assert 850 < counts[0] < 1150


def test_the_warm_up_is_not_counted(tmp_path):
    load = drive(tmp_path, "--warm-up 1s --duration 1s --rate 1000 --wal-sync-method none")["load"]
    assert 700 < load["transactions"] < 1500


@pytest.mark.parametrize("preset", ["postgres", "rocksdb", "etcd", "bulk-load", "rewrite"])
def test_presets_run_and_yield_to_other_options(tmp_path, preset):
    document = drive(tmp_path, f"--clients 3 --preset {preset} --duration 300ms")
    assert document["load"]["transactions"] > 0
    settings = document["run"]["settings"]
    assert (settings["load.preset"], settings["load.clients"], settings["load.data-size"]) == (preset, "3", "4MB")


@pytest.mark.parametrize("method, call, flag", [
    ("fdatasync", "fdatasync", None), ("fsync", "fsync", None), ("open_datasync", None, "O_DSYNC"),
    ("open_sync", None, "O_SYNC"), ("none", None, None),
])
def test_wal_sync_methods(tmp_path, method, call, flag):
    calls = system_calls(tmp_path, f"--duration 300ms --wal-sync-method {method}")
    assert {name for name, file, _ in calls if file == "wal" and "sync" in name} == {call} - {None}
    assert set(re.findall(r"O_D?SYNC", str(arguments_of(calls, "openat", "wal")))) == {flag} - {None}
    writes = arguments_of(calls, "pwrite64", "wal")
    assert writes and all(int(size) % 8192 == int(offset) % 8192 == 0 for _, size, offset in writes)


@pytest.mark.parametrize("options, file, flags, final", [
    ("--pacing none", "data", set(), "fsync"),
    ("--pacing postgres", "data", {"WRITE"}, "fsync"),
    ("--pacing postgres --sync-flags write,wait_after", "data", {"WRITE|WAIT_AFTER"}, "fsync"),
    ("--pacing rocksdb --data-layout new-files", "table", {"WRITE"}, "fdatasync"),
    ("--pacing rocksdb-strict", "data", {"WAIT_BEFORE|WRITE"}, "fdatasync"),
    ("--pacing adaptive", "data", {"WRITE", "WRITE_AND_WAIT"}, "fdatasync"),
])
def test_each_pacing_makes_its_calls(tmp_path, options, file, flags, final):
    calls = system_calls(tmp_path, f"{ONE_CHECKPOINT} --duration 1500ms {options}")
    seen = {arguments[2].replace("SYNC_FILE_RANGE_", "") for arguments in arguments_of(calls, "sync_file_range", file)}
    assert {each.replace("WAIT_BEFORE|WRITE|WAIT_AFTER", "WRITE_AND_WAIT") for each in seen} == flags
    assert {name for name, kind, _ in calls if kind == file and name.endswith("sync")} == {final}


def test_dontcache_flags_each_write_or_is_refused_before_the_load(tmp_path):
    done = wbtrace("run", "--path", tmp_path, *SMALL, "--pacing", "dontcache", "--duration", "10ms", status=None)
    if done.returncode != 0:
        assert "RWF_DONTCACHE" in done.stderr and not list(tmp_path.iterdir())
        return
    calls = system_calls(tmp_path, f"{ONE_CHECKPOINT} --pacing dontcache")
    assert {name for name, file, _ in calls if file == "data"} == {"openat", "pwritev2", "fsync"}


@pytest.mark.parametrize("method, calls", [("dirty", set()), ("fsync", {"fsync"}), ("fdatasync", {"fdatasync"}), ("range", {"sync_file_range"})])
def test_each_writer_makes_its_calls(tmp_path, method, calls):
    seen = system_calls(tmp_path, f"--duration 10ms --finish on --checkpoint-interval 0 --writer {method},size=2MB,at=100ms,steps=2")
    assert {name for name, file, _ in seen if file == "other" and "sync" in name} == calls
    assert sum(int(size) for _, size, _ in arguments_of(seen, "pwrite64", "other")) == 2 << 20


@pytest.mark.parametrize("blocking, is_held", [("", False), (",stops", True)])
def test_a_writer_can_stop_the_clients(tmp_path, blocking, is_held):
    load = drive(tmp_path, f"--duration 1500ms --wal-sync-method none --checkpoint-interval 0 --writer dirty,size=16kB,steps=2,over=2s,at=100ms{blocking}")["load"]
    assert (load["latency_ms"]["max"] > 800) == is_held


@pytest.mark.parametrize("sort", ["on", "off"])
def test_sorting(tmp_path, sort):
    calls = system_calls(tmp_path, f"{ONE_CHECKPOINT} --pacing none --sort {sort}")
    offsets = [int(arguments[2]) for arguments in arguments_of(calls, "pwrite64", "data")][:50]
    assert len(offsets) == 50 and (offsets == sorted(offsets)) == (sort == "on")


def test_clients_evict_and_flush_their_own_pages(tmp_path):
    calls = system_calls(tmp_path, "--preset rewrite --rate 100 --duration 500ms")
    assert {tuple(arguments[1:]) for arguments in arguments_of(calls, "sync_file_range", "data")} == {
        ("262144", "SYNC_FILE_RANGE_WRITE")}


def test_asynchronous_commit_syncs_five_times_a_second(tmp_path):
    calls = system_calls(tmp_path, "--duration 1s --synchronous-commit off --wal-record-size 100")
    assert 1 <= len(arguments_of(calls, "fdatasync", "wal")) <= 5


def test_full_page_writes_fill_the_log_and_start_checkpoints_early(tmp_path):
    options = "--duration 1s --wal-sync-method none --checkpoint-interval 1h --completion-target 0 --full-page-writes"
    without, with_images = (drive(tmp_path, options, choice)["load"] for choice in ("off", "on"))
    assert with_images["wal_bytes"] > 10 * without["wal_bytes"]
    assert with_images["checkpoints"] and not without["checkpoints"]


@pytest.mark.parametrize("supply", ["recycled", "zeroed", "fallocated", "appended"])
def test_the_log_stays_within_its_size(tmp_path, supply):
    options = f"--duration 60s --wal-segments {supply} --wal-record-size 100kB --wal-sync-method none"
    with running(tmp_path, options) as (driver, children):
        os.kill(children["wbt-clients"], signal.SIGSTOP)
        names = sorted(file.name for file in tmp_path.glob("*/wal-*"))
    assert 7 <= len(names) <= 8
    assert (names[0] == "wal-000000") == (supply == "recycled")


def test_stopped_clients_show_as_a_spike_with_late_and_skipped_transactions(tmp_path):
    with running(tmp_path, "--duration 4s --wal-sync-method none --latency-limit 500ms") as (driver, children):
        os.kill(children["wbt-clients"], signal.SIGSTOP)
        silent = next(line for line in driver.stderr if " 0.0 tps" in line)
        os.kill(children["wbt-clients"], signal.SIGCONT)
        document = json.loads(driver.communicate()[0])
    assert "lat 0.000" not in silent
    assert any(interval["spike"] and interval["tps"] == 0 for interval in document["intervals"])
    assert document["load"]["skipped"] > 100


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_reports_and_removes_its_files(tmp_path, number):
    with running(tmp_path) as (driver, _):
        driver.send_signal(number)
        assert json.loads(driver.communicate()[0])["load"]["interrupted"]
    assert driver.returncode == 0 and not list(tmp_path.iterdir())


def test_the_children_die_with_the_parent(tmp_path):
    with running(tmp_path) as (driver, children):
        assert set(children) == {"wbt-clients", "wbt-checkpoint"}
    states = lambda: run("ps", "-o", "state=", *children.values(), status=None).stdout.split()  # noqa: E731
    wait_until(lambda: set(states()) <= {"Z"})


def test_a_killed_child_ends_the_run(tmp_path):
    with running(tmp_path) as (driver, children):
        os.kill(children["wbt-checkpoint"], signal.SIGKILL)
        assert "wbt-checkpoint was ended by a signal" in driver.communicate()[1]
    assert driver.returncode == 1 and not list(tmp_path.iterdir())


def test_a_file_size_limit_is_an_error_with_a_remedy(tmp_path):
    done = wbtrace("run", "--path", tmp_path, *SMALL, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    assert "ulimit -f" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("options, complaint", [
    ("--pacing fast", "none, postgres"), ("--clients 0", "--clients"), ("--rate -1", "--rate"),
    ("--window 100", "multiple of 8 KiB"), ("--duration 0", "--duration"), ("--data-size 1x", "not a size"),
    ("--max-wal-size 256kB", "segments"), ("--pacing none --sync-flags write", "no effect"),
    ("--sync-flags now", "wait_before"), ("--backend-flush-after 256kB", "--shared-buffers"),
    ("--direct-io wal --wal-block-size 1", "whole blocks"), ("--data-size 1GB --file-size 8kB", "--file-size"),
])
def test_wrong_usage(tmp_path, options, complaint):
    done = wbtrace("run", "--path", tmp_path, *SMALL, *options.split(), status=2)
    assert complaint in done.stderr and not done.stdout and not list(tmp_path.iterdir())
