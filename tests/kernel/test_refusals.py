"""A kernel that lacks a hook, or refuses a program. strace gives the kernel's refusal where the host's would not."""

import json
import os
import platform
import re
import statistics

import pytest
from rig import WBTRACE, Postgres, SlowDisk, blamed_ms, run, wbtrace
from rig.recording import record_script

pytestmark = pytest.mark.root
FLUSH = ("xfs_io", "-f", "big", "-c", "pwrite -q -b 1m 0 20m", "-c", "fsync")


@pytest.fixture(scope="module")
def disk():
    with SlowDisk() as slow:
        yield slow


def refusing(program, folder, *words, error="EINVAL", **options):
    """Runs wbtrace twice: to count its bpf calls up to the load of that program, and with that load failing."""
    strace = ["strace", "-o", folder / "calls", "-e", "trace=bpf", "-e", "signal=none"]
    run(*strace, WBTRACE, *words, cwd=options["cwd"])
    calls = (folder / "calls").read_text().splitlines()
    nth = 1 + next(index for index, call in enumerate(calls) if f'prog_name="{program[:15]}"' in call)
    # libbpf asks a second time, for the verifier's log.
    return run(*strace, "-e", f"inject=bpf:error={error}:when={nth}..{nth + 1}", WBTRACE, *words, **options)


def lacks(report):
    return [spot["meaning"] for spot in report["blind_spots"] if spot["kind"] == "kernel_feature"]


def without(*features):
    return os.environ | {"WBTRACE_WITHOUT": ",".join(features)}


@pytest.mark.parametrize("command, program, words", [
    ("record", "on_dirty", "who dirtied a file is unknown"),
    ("record", "unwind_sleepers", "no stack until it ends"),
    ("watch", "look_at_tasks", "watch stays awake"),
    ("watch", "on_complete", "watch stays awake"),
])
def test_a_refused_program_costs_its_feature_and_no_other(disk, tmp_path, command, program, words):
    options = ["--save-dir", tmp_path] if command == "watch" else []
    report = json.loads(refusing(program, tmp_path, command, *options, "--format", "json", "--", *FLUSH, cwd=disk.path).stdout)
    (lack,) = lacks(report)
    assert words in lack
    assert blamed_ms(report["blame"], "big", cause="app_flush") > 0.5 * blamed_ms(report["blame"])


@pytest.mark.parametrize("hook, outcome", [("writeback_queue", "healthy"), ("contention_begin", "healthy"),
                                           ("queries", "unknown"), ("balance_dirty_pages", "unknown")])
def test_only_a_lack_that_can_hide_a_wait_withholds_the_all_clear(disk, hook, outcome):
    report = record_script(disk.path, "xfs_io -f small -c 'pwrite -q 0 4k' -c fsync", env=without(hook))
    assert any(hook.replace("queries", "sweep_tasks") in lack for lack in lacks(report))
    assert report["outcome"] == outcome


def test_without_the_hook_for_locks_a_call_by_path_that_meets_a_freeze_is_still_found(disk):
    report = record_script(disk.path, "fsfreeze -f .; mkdir new & sleep 1; fsfreeze -u .; wait", env=without("contention_begin"))
    (stall,) = [stall for stall in report["stalls"] if stall["call"] == "mkdir"]
    assert blamed_ms(stall["blame"], detail="freeze", comm="fsfreeze") > 800


def test_the_search_dates_a_wait_back_to_its_start(disk):
    script = "for n in 1 2 3 4 5 6; do fsfreeze -f .; mkdir new$n & sleep 0.2; fsfreeze -u .; wait; sleep 0.013; done"
    report = record_script(disk.path, script, env=without("contention_begin"))
    waits = [stall["duration_ms"] for stall in report["stalls"] if stall["call"] == "mkdir"]
    assert len(waits) == 6 and statistics.median(waits) > 190


def test_a_refusal_of_the_code_for_a_server_leaves_the_rest(disk, tmp_path):
    with Postgres(disk.path) as server:
        done = refusing("on_switch", tmp_path, "record", "--postgres", server.data, "--no-psql", "--format", "json", "--", *FLUSH, cwd=disk.path)
    report = json.loads(done.stdout)
    assert "the code for PostgreSQL was refused" in lacks(report)[0] and report["outcome"] != "healthy"
    assert blamed_ms(report["blame"], "big", cause="app_flush") > 0


def test_a_refusal_of_a_required_program_is_named(disk, tmp_path):
    done = refusing("on_switch", tmp_path, "record", "--duration", "1ms", cwd=disk.path, status=1)
    assert "refused the BPF program on_switch" in done.stderr and "wbtrace doctor" in done.stderr


def test_too_little_memory_is_no_fault_of_a_program(disk, tmp_path):
    done = refusing("on_dirty", tmp_path, "record", "--duration", "1ms", error="ENOMEM", cwd=disk.path, status=1)
    assert "more memory" in done.stderr


def test_doctor_writes_a_bug_report_only_when_a_program_is_refused(disk, tmp_path):
    private = disk.path / "private-folder"
    private.mkdir()
    done = refusing("on_switch", tmp_path, "doctor", "--path", private, cwd=tmp_path)
    (file,) = tmp_path.glob("wbtrace-bug-report-*.txt")
    text = file.read_text()
    assert file.name in done.stdout and "--stacks was refused" in done.stdout
    assert platform.release() in text and "Refused on_switch: Invalid argument" in text
    assert re.search(r"sched_switch +required +present", text) and re.search(r"writeback_dirty_page +optional", text)
    assert not {"private-folder", disk.path.name, platform.node()} & set(re.split(r"[\s/]", text))

    done = wbtrace("doctor", "--path", private, "--bug-report", file)
    assert "already exists" in " ".join(done.stdout.split()) and file.read_text() == text


def test_root_of_a_user_namespace_is_sent_to_the_host(disk):
    done = run("unshare", "--map-root-user", WBTRACE, "record", "--path", disk.path, "--duration", "1ms", status=1)
    assert "run it on the host" in done.stderr
