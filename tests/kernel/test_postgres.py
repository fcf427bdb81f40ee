"""`record --postgres` and the one-step recording, against real PostgreSQL, pgbench and sysbench."""

import json
import re
import shlex
import shutil

import pytest
from rig import MemoryDisk, Postgres, report_of, run, wbtrace
from rig.two_spikes import record_two_spikes

pytestmark = pytest.mark.root


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record_two_spikes(tmp_path_factory.mktemp("postgres"))


def culprits(report, wanted):
    """Of the spikes in the wanted intervals. A loaded machine adds spikes that have none."""
    return [row["culprit"] for row in report["intervals"] if row["spike"] and row["culprit"] and wanted(row)]


@pytest.mark.parametrize("source", ["progress lines", "transaction log"])
def test_both_spikes_get_the_right_label(recorded, source):
    report = report_of(recorded.trace, *(["--with", recorded.transaction_log] if source == "transaction log" else []))
    in_sync = culprits(report, lambda row: row["checkpoint_phase"] == "sync")
    assert ("app_flush", "fsync", "checkpointer") in {(part["cause"], part["detail"], part["role"]) for part in in_sync}
    later = culprits(report, lambda row: row["end_s"] > recorded.bulk_load_s and row["checkpoint_phase"] is None)
    assert ("kernel_writeback", "backend", "archive") in {(part["cause"], part["role"], part["relation"]) for part in later}
    assert "kernel_writeback" not in {part["cause"] for part in in_sync}
    assert "checkpointer" not in {part["role"] for part in later}


def test_pgbenchs_lines_carry_the_blame_and_its_summary_follows(recorded):
    lines = [line for line in recorded.output.splitlines() if line.startswith(("progress:", "tps = "))]
    assert any(re.search(r" failed.* <- .*checkpointer", line) for line in lines)
    assert any(re.search(r" failed.* <- .*kernel writeback", line) for line in lines)
    assert lines[-1].startswith("tps = ")
    printed = [float(tps) for tps in re.findall(r"(?m)^progress: [\d.]+ s, ([\d.]+) tps", recorded.output.split("tps = ")[0])]
    kept = [row["tps"] for row in report_of(recorded.trace)["intervals"] if row["tps"] is not None]
    assert len(printed) >= 10 and kept == pytest.approx(printed, abs=0.06)


def test_the_probes_agree_with_the_servers_log(recorded):
    (probed,) = report_of(recorded.trace)["load"]["checkpoints"]
    (logged,) = report_of(recorded.trace, "--with", recorded.server_log)["load"]["checkpoints"]
    for field in ("start_s", "write_s", "sync_s", "end_s"):
        assert probed[field] == pytest.approx(logged[field], abs=0.05), field
    assert probed["reason"] == logged["reason"] == "immediate force wait"
    assert probed["bytes"] == pytest.approx(logged["bytes"], rel=0.01)


def test_a_backends_two_kinds_of_wait_add_up_under_one_process(recorded):
    backends = [process["pid"] for process in report_of(recorded.trace)["processes"] if process["role"] == "backend"]
    assert len(backends) == len(set(backends)) >= 4


def test_backends_behind_the_log_flush_share_its_blame(recorded):
    report = report_of(recorded.trace)
    behind = [stall for stall in report["stalls"] if stall["call"] == "log_wait" and stall["duration_ms"] > 300]
    assert {"app_flush", "kernel_writeback"} & {stall["blame"][0]["cause"] for stall in behind}


def test_a_tablespace_brings_its_disk_and_another_cluster_stays_out(tmp_path):
    with MemoryDisk(512) as first, MemoryDisk(512) as second, Postgres(first.path) as ours, Postgres(second.path) as other:
        space = second.path / "space"
        space.mkdir()
        shutil.chown(space, "postgres")
        ours.sql(f"CREATE TABLESPACE far LOCATION '{space}'")
        other.sql("CREATE TABLE theirs AS SELECT generate_series(1, 100000)")
        stranger = int(other.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"))
        theirs = other.command("psql", "-Xqc", "CHECKPOINT")
        # A backend gets its role only if it is still there when the recorder looks it up.
        mine = ours.command("psql", "-XAtqc", "CREATE TABLE mine TABLESPACE far AS SELECT 1",
                            "-c", "SELECT pg_backend_pid() FROM pg_sleep(2)")
        done = wbtrace("record", "--postgres", ours.data, "--no-psql", "-o", tmp_path / "run.wbt", "--format", "json", "--",
                       "sh", "-ec", f"{shlex.join(theirs)}; {shlex.join(mine)} >{tmp_path}/backend")
        report = json.loads(done.stdout)
        assert [system["path"] for system in report["run"]["file_systems"]] == [str(ours.data), str(space)]
        assert report["checkpoints"] == []
        roles = {process["pid"]: process["role"] for process in report["processes"]}
        assert (roles[stranger], roles[int((tmp_path / "backend").read_text())]) == (None, "backend")
        assert set(roles.values()) <= {None, "backend", "WAL writer", "background writer", "autovacuum"}
        assert list(roles.values()).count("backend") == 1


@pytest.mark.skipif(not shutil.which("sysbench"), reason="needs sysbench")
def test_sysbenchs_lines_are_kept(tmp_path):
    sysbench = ["sysbench", "fileio", "--file-num=1", "--file-total-size=1M", "--file-test-mode=rndwr", "--rate=200"]
    with MemoryDisk(256) as disk:
        run(*sysbench, "prepare", cwd=disk.path)
        output = wbtrace("record", "-o", tmp_path / "run.wbt", "--", *sysbench, "--time=3", "--report-interval=1", "run",
                         cwd=disk.path).stdout
    printed = re.findall(r"(?m)^\[ \ds \] reads.*\(ms,95%\): ([\d.]+)", output.split("General statistics")[0])
    kept = [row["latency_ms"]["p95"] for row in report_of(tmp_path / "run.wbt")["intervals"] if row["tps"] is not None]
    assert len(printed) >= 2 and kept == [float(ms) for ms in printed]
