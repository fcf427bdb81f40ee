"""The package's unit: under systemd itself, and without each of its capabilities."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from rig import WBTRACE, Postgres, SlowDisk, mounted, report_of, run
from rig.confined import UNIT, Systemd, holding, units_capabilities
from rig.left_on import Log, left_on, queries_in, stalled_update

pytestmark = pytest.mark.root
NOBODY = 65534

# What watch says without it, and whether it still finds the server. KILL has a test of its own.
PRICES = {
    "BPF": ("needs root privileges", False),
    "PERFMON": ("needs root privileges", False),
    "SYSLOG": ("where a task waited is unknown", True),
    "DAC_READ_SEARCH": ("without CAP_DAC_READ_SEARCH, another user's server has no", False),
    "SYS_PTRACE": ("without CAP_SYS_PTRACE, another user's server has no", False),
    "SETUID": ("files have no table names: cannot run", True),
    "SETGID": ("files have no table names: cannot run", True),
}


def test_under_systemd_it_follows_a_server_and_knows_all_of_it():
    with SlowDisk() as disk, SlowDisk() as wal_disk, Systemd(disk.path, wal_disk.path) as systemd:
        class Inside(Postgres):
            def as_owner(self, program, *arguments):
                if program == "initdb":
                    arguments += ("--waldir", "/srv/wal")
                run(*systemd.inside, "setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", self.bindir / program, *arguments)

        systemd.systemctl("start", UNIT.name)
        log = Log(systemd.log)
        log.wait_for("watching")
        with Inside(disk.path) as server:
            log.wait_for("recording anew, because PostgreSQL")
            stalled_update(server, wal_disk)
            systemd.systemctl("kill", "--kill-whom=main", "-s", "USR1", UNIT.name)
            saved = log.wait_for(r"signal.* saved (\S+\.wbt)")
            report = report_of(f"{systemd.root}{saved}")
    assert "UPDATE orders SET n = ?" in queries_in(report)
    assert "orders" in str(report["processes"])
    assert any(stall["path"].startswith("/srv/wal/") for stall in report["stalls"] if stall["path"])
    assert len(report["checkpoints"]) == 1


@pytest.fixture(scope="module")
def server():
    with SlowDisk() as disk, Postgres(disk.path) as running:
        running.sql("CREATE TABLE orders AS SELECT 1 AS n")
        yield running


@pytest.fixture
def home():
    """Has the program, where any user can run it."""
    with mounted("-t", "tmpfs", "tmpfs") as folder:
        shutil.copy(WBTRACE, folder)
        yield folder


def test_each_capability_has_the_price_that_the_unit_names(server, home):
    def watched(capabilities):
        words = ("watch", "--path", server.data.parent, "--save-dir", home, "--duration", "1ms", "--format", "json")
        return run(*holding(capabilities, NOBODY), home / "wbtrace", *words, status=None)

    granted = units_capabilities()
    assert granted == {*PRICES, "KILL"}
    done = watched(granted)
    # Some kernels keep uprobes for CAP_SYS_ADMIN.
    assert not [line for line in done.stderr.splitlines() if "limited" in line and "why each checkpoint began" not in line]
    assert "postgres.max_wal_size" in done.stdout
    for name, (words, knows_server) in PRICES.items():
        done = watched(granted - {name})
        assert words in done.stderr and ("postgres.max_wal_size" in done.stdout) == knows_server, name


@pytest.mark.parametrize("dropped", [set(), {"KILL"}], ids=["with", "without"])
def test_psql_has_no_capability_and_only_kill_ends_it(server, home, dropped):
    postmaster = int((server.data / "postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    try:
        with left_on(home, "--path", server.data, under=holding(units_capabilities() - dropped, NOBODY), program=home / "wbtrace") as watch:
            assert watch.said("did not answer psql in time")
            children = Path(f"/proc/{watch.pid}/task/{watch.pid}/children").read_text().split()
            assert len(children) == len(dropped)
            for child in children:
                assert "CapPrm:\t0000000000000000" in Path(f"/proc/{child}/status").read_text()
            os.kill(postmaster, signal.SIGCONT)
    finally:
        os.kill(postmaster, signal.SIGCONT)
