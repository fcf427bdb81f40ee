"""`wbtrace incidents` on stored traces."""

import json
import os
import shutil

from golden import trace
from rig import report_of, wbtrace


def listed(*words, **options):
    return json.loads(wbtrace("incidents", *words, "--format", "json", **options).stdout)


def test_it_tells_what_report_does_once_for_each_incident(tmp_path):
    for copy in ("one.wbt", "again.wbt"):
        shutil.copy(trace("postgres-sessions"), tmp_path / copy)
    (tmp_path / "notes.txt").write_text("no trace")
    os.mkfifo(tmp_path / "pipe.wbt")
    found = listed(cwd=tmp_path)
    [incident], [reported, lock_queue] = found["incidents"], report_of(trace("postgres-sessions"))["incidents"]
    assert found["traces"] == 2 and lock_queue["storage"] is False
    assert (incident["started_at"], incident["culprits"][0]) == (reported["started_at"], reported["culprits"][0])
    assert incident["role"] == "backend" and incident["culprit"].startswith("backend, user etl: CREATE TABLE orders")


def test_runs_of_one_program_are_summed():
    found = listed(trace("fsync.ext4"), trace("fsync.xfs"), trace("frozen-device.ext4"))
    assert [(each["cause"], each["incidents"]) for each in found["culprits"]] == [("app_flush", 2), ("device", 1)]
    assert found["culprits"][0]["culprit"] == "culprit"


def test_the_text_has_a_line_for_each_in_local_time():
    text = wbtrace("incidents", trace("postgres-sessions"), env=os.environ | {"TZ": "JST-9"}).stdout
    _, line = text.split("\n\n")[0].splitlines()
    assert line.startswith("2026-12-28 18:05:17 JST") and line.endswith("postgres-sessions.wbt")


def test_older_ones_can_be_left_out():
    assert listed(trace("fsync.ext4"), "--since", "1s")["incidents"] == []


def test_a_trace_that_cannot_be_read_is_no_all_clear(tmp_path):
    (tmp_path / "empty.wbt").touch()
    done = wbtrace("incidents", tmp_path, status=1)
    assert "empty.wbt" in done.stderr and not done.stdout
    shutil.copy(trace("fsync.ext4"), tmp_path)
    (tmp_path / "cut.wbt").write_bytes(trace("postgres").read_bytes()[:20_000])
    done = wbtrace("incidents", tmp_path, status=1)
    assert "cut.wbt is cut short" in done.stderr and "fsync.ext4.wbt" in done.stdout
