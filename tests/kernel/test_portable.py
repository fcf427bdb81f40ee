"""The static program, in a root that holds nothing else but /proc, /sys and /dev."""

import json
import shutil
import urllib.request

import pytest
from rig import PORTABLE, SlowDisk, blamed_ms, run
from rig.left_on import started

pytestmark = pytest.mark.root
ENTER = 'for each in proc sys dev; do mount --rbind /$each "$0/$each"; done; exec env -i /usr/sbin/chroot "$0" /wbtrace "$@"'


def furnished(folder):
    for name in ("proc", "sys", "dev"):
        (folder / name).mkdir(parents=True)
    shutil.copy(PORTABLE, folder)
    run("sync", folder / "wbtrace")
    return folder


@pytest.fixture(scope="module", params=[".", "a plain/folder"])
def root(request):
    with SlowDisk(mib_per_s=50, size_mib=1024) as disk:
        yield furnished(disk.path / request.param)


def inside(root, *words):
    return ["unshare", "--mount", "sh", "-ec", ENTER, root, *words]


def test_it_is_small():
    assert PORTABLE.stat().st_size < 15_000_000


def test_it_names_a_culprit_and_reports_in_every_format(root, tmp_path):
    with started(inside(root, "watch", "--save-dir", "/", "--listen", 0), tmp_path / "log", root) as watch:
        run("dd", "if=/dev/zero", f"of={root}/bulk", "bs=1M", "count=40", "conv=fsync")
        with urllib.request.urlopen(watch.wait_for(r"http://\S+")) as answer:
            assert b"wbtrace_disk_bytes_total" in answer.read()
        trace = watch.save().removeprefix(str(root))
    report = json.loads(run(*inside(root, "report", trace, "--format", "json")).stdout)
    assert blamed_ms(report["blame"], path="/bulk", cause="app_flush", comm="dd") > 500
    for form in ("text", "html", "csv", "perfetto"):
        run(*inside(root, "report", trace, "--format", form, "--details", "--redact", "-o", f"/report.{form}"))
        assert (root / f"report.{form}").stat().st_size > 500


@pytest.mark.parametrize("words, said", [
    ("doctor", "wbtrace can record here"),
    ("record --duration 100ms", "Healthy"),
    ("run --duration 1s", "tps"),
    ("syncbench --duration 10ms", "fdatasync"),
    ("incidents /dev", ""),
])
def test_each_command_runs(root, words, said):
    assert said in run(*inside(root, *words.split())).stdout


def test_paths_start_at_a_root_that_lies_on_the_machines_own_file_system(tmp_path):
    done = run(*inside(furnished(tmp_path), "record", "--format", "json", "--", "/wbtrace", "run", "--duration", "500ms", "--no-trace"))
    paths = {part["path"] for part in json.loads(done.stdout)["blame"] if part["cause"] == "app_flush"}
    assert any(path.startswith("/wbtrace-load.") for path in paths), paths


def test_what_needs_more_says_so(root):
    def complaint(*words):
        done = run(*inside(root, *words), status=None)
        assert done.returncode in (1, 2), done.stderr
        return done.stderr

    (root / "server.log").write_text("2026-01-02 03:04:05.678 CST [7] LOG:  checkpoint starting: time\n")
    assert "install tzdata" in complaint("report", "--with", "server.log", "--log-timezone", "America/Chicago")
    assert "install getent" in complaint("record", "--user", "postgres", "--", "/wbtrace", "--version")
    assert "qemu-system-x86" in complaint("ab", "--before-kernel", "a", "--after-kernel", "b")
