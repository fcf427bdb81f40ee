"""The service's own confinement, and the policies that forbid tracing, on a distribution's kernel."""

import json

import pytest
from accuracy.guests import kernel_path, run_in_guest
from rig import report_of, run

pytestmark = pytest.mark.skipif(not all(kernel_path(name).exists() for name in ("6.1", "6.12")), reason="needs scripts/fetch-kernels")

UNDER_SYSTEMD = """
import os, shutil
from pathlib import Path
from rig import run
from rig.confined import UNIT, Systemd
from rig.left_on import Log
with Systemd(Path("/mnt"), Path("/mnt")) as systemd:
    systemd.systemctl("start", UNIT.name)
    log = Log(systemd.log)
    log.wait_for("watching")
    run("sh", "-c", "fsfreeze -f /mnt; dd if=/dev/zero of=/mnt/file count=1 & sleep 2; fsfreeze -u /mnt; wait; sleep 1")
    systemd.systemctl("kill", "--kill-whom=main", "-s", "USR1", UNIT.name)
    shutil.copy(str(systemd.root) + log.wait_for(r"signal.* saved (\\S+\\.wbt)"), os.environ["OUT"] + "/saved.wbt")
"""

# It knows only the class bpf, and allows nothing of that.
POLICY = """
(handleunknown allow) (mls true)
(class bpf (map_create map_read map_write prog_load prog_run)) (class process (transition dyntransition))
(classorder (process bpf))
(sensitivity s0) (sensitivityorder (s0))
(user someone) (role worker) (type confined_t)
(userrole someone worker) (roletype worker confined_t) (userlevel someone (s0)) (userrange someone ((s0) (s0)))
(sid kernel) (sid security) (sid unlabeled) (sidorder (kernel security unlabeled))
(context everything (someone worker confined_t ((s0) (s0))))
(sidcontext kernel everything) (sidcontext security everything) (sidcontext unlabeled everything)
(allow confined_t self (process (all)))
"""


def refused_check(output):
    (check,) = [check for check in json.loads(output)["checks"] if check["status"] == "problem"]
    return check


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_the_unit_as_shipped_traces_a_file_system_that_is_a_module(kernel, tmp_path):
    (tmp_path / "service.py").write_text(UNDER_SYSTEMD)
    run_in_guest(kernel, tmp_path, """grep -q '^ext4 ' /proc/modules
        mkdir /run/upper /run/work
        mount -t overlay -o lowerdir=/tmp,upperdir=/run/upper,workdir=/run/work overlay /tmp
        TMPDIR=/tmp WBTRACE=$0 PYTHONPATH=. /usr/bin/python3 -B "$OUT/service.py" """)
    report = report_of(tmp_path / "saved.wbt")
    assert (report["stalls"][0]["comm"], report["stalls"][0]["blame"][0]["comm"]) == ("dd", "fsfreeze")
    assert report["blind_spots"] == []


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_lockdown_is_named_and_only_confidentiality_forbids_tracing(kernel, tmp_path):
    output = run_in_guest(kernel, tmp_path, """mount -t securityfs none /sys/kernel/security; cd "$OUT"
        echo integrity >/sys/kernel/security/lockdown
        "$0" record --path /mnt --duration 1ms >&2
        echo confidentiality >/sys/kernel/security/lockdown
        ! "$0" doctor --path /mnt --format json""")
    assert "locked down" in refused_check(output)["finding"]
    assert "lockdown=integrity" in refused_check(output)["remedy"]
    (report,) = [file.read_text() for file in tmp_path.glob("wbtrace-bug-report-*.txt")]
    assert "[confidentiality]" in report and "bpf_probe_read" in report and "/mnt" not in report


def test_selinux_is_named_with_the_domain(tmp_path):
    (tmp_path / "policy.cil").write_text(POLICY)
    run("secilc", "policy.cil", "-o", "policy", cwd=tmp_path)
    output = run_in_guest("6.12", tmp_path, """mount -t selinuxfs none /sys/fs/selinux; cd "$OUT"
        dd if=policy of=/sys/fs/selinux/load bs=1M
        echo 1 >/sys/fs/selinux/enforce
        ! "$0" doctor --path /mnt --format json""", "--append", "security=selinux")
    assert "SELinux is enforcing, and may deny BPF to someone:worker:confined_t" in refused_check(output)["remedy"]
