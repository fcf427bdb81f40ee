"""watch on real disks, and Prometheus scraping it."""

import json
import os
import re
import signal
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest
from contract import metric_breaches, report_breaches
from rig import ROOT, WBTRACE, SlowDisk, blamed_ms, mounted, report_of, run, wait_until, wbtrace
from rig.left_on import left_on

pytestmark = pytest.mark.root
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Program:
    """A running program whose stderr is in `log`."""

    def __init__(self, argv, log):
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL, stderr=errors)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.status = self.process.wait(60)

    def logged(self, pattern, count=1):
        def found():
            matches = re.findall(pattern, self.log.read_text())
            assert len(matches) >= count or self.process.poll() is None, self.log.read_text()
            return matches[count - 1 : count]

        wait_until(found)
        return found()[0]


@contextmanager
def watching(tmp_path, disk, *words, under=(), program=WBTRACE):
    options = ["--path", disk.path, "--save-dir", tmp_path, "--threshold", "300ms", "--after", "500ms"]
    options += ["--history", "8s", *words]
    with Program([*under, program, "watch", *options], tmp_path / "watch.log") as watch:
        watch.logged("watching")
        yield watch
    assert watch.status == 0, watch.log.read_text()


@contextmanager
def committing(disk):
    job = "--name=wal --thread --rw=write --bs=8k --size=256k --overwrite=1 --fdatasync=1 --thinktime=5ms"
    with Program(["fio", *job.split(), f"--directory={disk.path}", "--time_based", "--runtime=120"], disk.panel.with_name("fio.log")):
        flushes = disk.counter("flushes")
        wait_until(lambda: disk.counter("flushes") > flushes + 50)
        yield


def neighbours_fsync(disk):
    """One second of work for the disk."""
    run("dd", "if=/dev/zero", f"of={disk.path}/bulk", "bs=1M", "count=50", "conv=fsync")


def scrape(url):
    return LOCAL.open(url, timeout=10).read().decode()


def metric(url, name):
    return float(re.search(rf"(?m)^{re.escape(name)} (\S+)$", scrape(url))[1])


def expect_neighbour_blamed(watch, disk):
    with committing(disk):
        neighbours_fsync(disk)
        report = report_of(watch.logged(r"stall: fio\[\d+\] fdatasync.* dd\[\d+\].* flushing .*bulk with fsync.* saved (.*)"))
    assert report["run"]["complete"]
    stall = next(stall for stall in report["stalls"] if stall["comm"] == "fio")
    assert blamed_ms(stall["blame"], "bulk", cause="app_flush", comm="dd") > 0.6 * stall["duration_ms"]
    return stall


def test_a_stall_is_saved_and_its_cause_logged(tmp_path):
    with SlowDisk(mib_per_s=50) as disk, watching(tmp_path, disk) as watch:
        assert "socket:" not in run("ls", "-l", f"/proc/{watch.process.pid}/fd").stdout
        expect_neighbour_blamed(watch, disk)
    assert {trace.stat().st_mode & 0o777 for trace in tmp_path.glob("*.wbt")} == {0o600}


def test_a_wait_for_ones_own_writes_is_marked_as_routine(tmp_path):
    with SlowDisk(mib_per_s=50) as disk, watching(tmp_path, disk) as watch:
        neighbours_fsync(disk)
        assert watch.logged(r"stall: dd.* saved (.*)").endswith("-own.wbt")


def test_a_signal_saves_and_the_count_is_limited(tmp_path):
    with SlowDisk() as disk, watching(tmp_path, disk, "--keep", 2) as watch:
        saved = []
        for count in (1, 2, 3):
            watch.process.send_signal(signal.SIGUSR1)
            saved.append(watch.logged(r"saved (\S+\.wbt)", count))
    assert sorted(map(str, tmp_path.glob("*.wbt"))) == saved[1:]
    assert report_of(saved[-1])["run"]["complete"]


def test_it_keeps_recording_while_the_disk_that_it_saves_to_is_frozen(tmp_path):
    with SlowDisk() as disk, watching(tmp_path, disk, "--save-dir", disk.path, "--listen", 0, "--history", "20s") as watch:
        url = watch.logged(r"http://\S+")
        with committing(disk):
            os.kill(disk.pid, signal.SIGSTOP)
            try:
                # By then the first save has been stuck for two seconds.
                wait_until(lambda: metric(url, "wbtrace_oldest_wait_seconds") > 4)
                assert metric(url, "wbtrace_traces_saved_total") == 0
            finally:
                os.kill(disk.pid, signal.SIGCONT)
            assert "so far" in watch.logged(r".* saved .*")
            watch.process.send_signal(signal.SIGUSR1)
            report = report_of(watch.logged(r"saved (\S+\.wbt)", 2))
    assert report["run"]["lost_events"] == 0
    stall = next(stall for stall in report["stalls"] if stall["comm"] == "fio")
    assert stall["duration_ms"] > 4000
    assert blamed_ms(stall["blame"], cause="device") > 0.9 * stall["duration_ms"]


def test_a_full_save_directory_is_logged_and_survived(tmp_path):
    with SlowDisk() as disk, mounted("-t", "tmpfs", "-o", "size=64k", "tmpfs") as small:
        (small / "filler").write_bytes(bytes(64 << 10))
        with watching(tmp_path, disk, "--save-dir", small) as watch:
            watch.process.send_signal(signal.SIGUSR1)
            watch.logged("No space left")
            assert os.listdir(small) == ["filler"]
            (small / "filler").unlink()
            watch.process.send_signal(signal.SIGUSR1)
            watch.logged(r"saved \S+\.wbt")


def test_it_runs_as_long_as_a_command_and_leaves_its_history(tmp_path):
    with SlowDisk(flush_us=50_000) as disk:
        command = ["sh", "-c", f"dd if=/dev/zero of={disk.path}/file count=1 conv=fsync; echo mine; exit 3"]
        done = wbtrace("watch", "--path", disk.path, "-o", "all.wbt", "--format", "json", "--", *command, cwd=tmp_path, status=3)
        assert "overwrites nothing" in wbtrace("watch", "--path", disk.path, "-o", "all.wbt", cwd=tmp_path, status=1).stderr
    assert "mine" in done.stderr
    stalls = json.loads(done.stdout)["stalls"]
    assert ("dd", "fsync") in {(stall["comm"], stall["call"]) for stall in stalls}
    assert report_of(tmp_path / "all.wbt")["stalls"] == stalls
    assert report_breaches(json.loads(done.stdout)) == []


def test_a_port_in_use_is_an_error(tmp_path):
    with SlowDisk() as disk, watching(tmp_path, disk, "--listen", 0) as watch:
        address = watch.logged(r"http://(127\.0\.0\.1:\d+)")
        done = wbtrace("watch", "--path", disk.path, "--listen", address, "-o", "all.wbt", cwd=tmp_path, status=1)
    assert f"cannot listen on {address}" in done.stderr
    assert not (tmp_path / "all.wbt").exists()


@contextmanager
def prometheus_scraping(tmp_path, target):
    """Gives a function that evaluates PromQL."""
    configuration = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(ROOT / "packaging/alerts.yml")],
        "scrape_configs": [{"job_name": "wbtrace", "static_configs": [{"targets": [target]}]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps(configuration))
    options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/tsdb"]
    with Program(["prometheus", *options, "--web.listen-address=127.0.0.1:0"], tmp_path / "prometheus.log") as server:
        address = server.logged(r"Listening on.*(127\.0\.0\.1:[1-9]\d*)")
        server.logged("ready to receive")

        def query(expression):
            answer = scrape(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
            return json.loads(answer)["data"]["result"]

        yield query


def test_prometheus_sees_the_stall_and_fills_the_dashboard(tmp_path):
    with SlowDisk(mib_per_s=25) as disk, watching(tmp_path, disk, "--listen", 0) as watch:
        url = watch.logged(r"http://\S+")
        with prometheus_scraping(tmp_path, urllib.parse.urlsplit(url).netloc) as query, committing(disk):
            wait_until(lambda: query("count_over_time(wbtrace_build_info[1m]) > 1"))
            neighbours_fsync(disk)
            wait_until(lambda: query('ALERTS{alertname="WbtraceIncident", alertstate="firing"}'))
            wait_until(lambda: query("wbtrace_held_up_seconds_total > 1"))
            [held_up] = query("wbtrace_held_up_seconds_total > 1")
            assert held_up["metric"].items() >= {"mount": str(disk.path), "role": "none", "own": "false"}.items()
            wait_until(lambda: query('wbtrace_stall_seconds_total{cause="app_flush"} > 1'))
            wait_until(lambda: query("wbtrace_traces_saved_total > 0"))

            [flushed] = query('wbtrace_disk_bytes_total{cause="app_flush", detail="fsync"}')
            assert float(flushed["value"][1]) == pytest.approx(50 << 20, rel=0.02)
            assert query("topk(1, wbtrace_wait_seconds_total)")[0]["metric"]["cause"] == "app_flush"
            panels = json.loads((ROOT / "packaging/dashboard.json").read_text())["panels"]
            assert panels and all(panel["targets"] for panel in panels)
            for panel in panels:
                for target in panel["targets"]:
                    assert query(target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")), target
        text = scrape(url)
    run("promtool", "check", "metrics", input=text)
    assert metric_breaches(text) == []
    alerted_on = re.findall(r"wbtrace_\w+", (ROOT / "packaging/alerts.yml").read_text())
    assert alerted_on
    for name in alerted_on:
        assert re.search(rf"(?m)^{name}\b", text), name


def test_a_crowd_of_idle_clients_keeps_neither_a_trace_from_being_saved_nor_a_scrape_from_being_answered(tmp_path):
    with SlowDisk() as disk, left_on(tmp_path, "--path", disk.path, "--listen", 0, under=["prlimit", "--nofile=200"]) as watch:
        url = watch.wait_for(r"http://\S+")
        with ExitStack() as crowd:
            for _ in range(220):
                crowd.enter_context(socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(url).port)))
            assert watch.report()["outcome"] == "healthy"
        assert not watch.said("accept")
        scrape(url.replace("/metrics", "//metrics"))
        assert "\nexposer_scrapes_total 1\n" in scrape(url)
