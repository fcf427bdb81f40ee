"""The DaemonSet's container, in the namespaces and with the mounts and capabilities that its manifest asks for.

The node is a loop disk with the kubelet's directories, and its pods are processes in cgroups of the kubelet's naming."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from contract import report_breaches
from rig import MemoryDisk, Postgres, SlowDisk, blamed_ms, report_of, run, wait_until, wbtrace
from rig.confined import as_pod, cgroup, daemon_set, holding, within
from rig.disk import mounted_at
from rig.left_on import started
from servers.stage import free_ports

pytestmark = pytest.mark.root
ETCD = {"namespace": "kube-system", "name": "etcd-node1", "container": "etcd"}
DUMP = {"namespace": "payroll", "name": "nightly-x7k2p", "container": "dumper"}


class Node:
    def __init__(self, undo):
        self.undo = undo
        self.root = undo.enter_context(MemoryDisk(size_mib=512)).path
        run("mount", "--make-shared", self.root)
        for name in ("pods", "containers"):
            (self.root / "var/log" / name).mkdir(parents=True)
        self.cgroups = undo.enter_context(cgroup())
        self.pods = 0

    def pod(self, namespace, name, container):
        """What to put before a command, to run it in a new pod."""
        self.pods += 1
        uid, container_id = f"{self.pods:08}-aaaa-bbbb", f"{self.pods:x}" * 64
        (self.root / f"var/log/pods/{namespace}_{name}_{uid}" / container).mkdir(parents=True)
        (self.root / f"var/log/containers/{name}_{namespace}_{container}-{container_id}.log").symlink_to("unused")
        return within(self.cgroups / f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice/cri-containerd-{container_id}.scope")

    def start_etcd(self, folder):
        """Gives a function that puts a key."""
        client, peer = (f"http://127.0.0.1:{port}" for port in free_ports(2))
        folder.chmod(0o777)
        words = ["etcd", "--data-dir", folder / "etcd", "--listen-client-urls", client, "--advertise-client-urls", client,
                 "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}",
                 "--snapshot-count", "4242"]
        etcd = subprocess.Popen([*self.pod(**ETCD), *holding([], 54321), *words], stderr=subprocess.DEVNULL)
        self.undo.callback(etcd.wait)
        self.undo.callback(etcd.kill)

        def put():
            return "OK" in run("etcdctl", "--endpoints", client, "put", "key", "value", status=None).stdout

        wait_until(put)
        return put

    def watching(self, spec, work):
        return started(as_pod(spec, self.root, work), work / "watch.log", self.root)


@pytest.fixture
def node():
    with ExitStack() as undo:
        yield Node(undo)


def test_it_names_the_pod_that_stalled_etcd_on_a_volume_that_came_later(node, tmp_path):
    disk = node.undo.enter_context(SlowDisk(mib_per_s=1024))
    volume = node.root / "var/lib/kubelet/volume"
    with node.watching(daemon_set(), tmp_path) as watch:
        assert not watch.said("limited")
        node.undo.enter_context(mounted_at(volume, "--bind", disk.path))
        watch.wait_for("recording anew, because a file system was mounted at /host/var/lib/kubelet/volume")
        put = node.start_etcd(volume)
        disk.set(bytes_per_s=25 << 20)
        with subprocess.Popen([*node.pod(**DUMP), "dd", "if=/dev/zero", f"of={volume}/dump", "bs=1M", "count=40", "conv=fsync"]) as dump:
            while dump.poll() is None:
                assert put()
        trace = watch.save()
        assert re.search(r"VmLck:\s+[1-9]", Path(f"/proc/{watch.pid}/status").read_text())
    report = report_of(trace)
    assert report_breaches(report) == [] and report["blind_spots"] == []
    stall = max((stall for stall in report["stalls"] if stall["comm"] == "etcd"), key=lambda stall: stall["duration_ms"])
    assert stall["pod"] == ETCD
    assert blamed_ms(stall["blame"], "dump", pod=DUMP) > 0.6 * stall["duration_ms"]
    assert report["run"]["settings"]["etcd.snapshot_count"] == "4242"
    for form in ("text", "json", "html"):
        assert "nightly-x7k2p" in wbtrace("report", trace, "--format", form).stdout
        assert not re.search("payroll|nightly|dumper", wbtrace("report", trace, "--format", form, "--redact").stdout)


def test_a_write_to_a_containers_own_root_is_traced_and_its_pods_name_stays_text(node, tmp_path):
    disk = node.undo.enter_context(SlowDisk(flush_us=50_000))
    node.undo.enter_context(mounted_at(node.root / "images", "--bind", disk.path))
    for name in ("lower", "upper", "work", "rootfs"):
        (disk.path / name).mkdir()
    # The overlay keeps these paths as the node knows them.
    run(sys.executable, "-c", f"""import ctypes, os; libc = ctypes.CDLL(None); os.chroot("{node.root}")
assert libc.mount(b"overlay", b"/images/rootfs", b"overlay", 0, b"lowerdir=/images/lower,upperdir=/images/upper,workdir=/images/work") == 0""")
    with node.watching(daemon_set(), tmp_path) as watch:
        run(*node.pod("odd", "a\x1b[2J<b>", "main"), "dd", "if=/dev/zero", f"of={node.root}/images/rootfs/file", "count=1", "conv=fsync")
        trace = watch.save()
    report = report_of(trace)
    assert report["blind_spots"] == []
    assert {stall["pod"]["namespace"] for stall in report["stalls"] if stall["comm"] == "dd"} == {"odd"}
    text = wbtrace("report", trace, "--details").stdout
    assert r"odd/a\x1b[2J<b>" in text and "\x1b" not in text + watch.log.read_text()
    assert "[2J<b>" not in wbtrace("report", trace, "--format", "html").stdout


def test_each_privilege_is_needed(node, tmp_path):
    def without(name):
        spec = daemon_set()
        spec["hostPID"] = name != "hostPID"
        capabilities = spec["containers"][0]["securityContext"]["capabilities"]
        capabilities["add"] = set(capabilities["add"]) - {name}
        return spec

    def watched(spec):
        # The metrics' server takes two seconds to end.
        words = spec["containers"][0]["args"]
        words[words.index("--listen"):] = ["--duration", "1ms", "--format", "json"]
        return run(*as_pod(spec, node.root, tmp_path), status=None)

    prices = {"BPF": "needs root", "PERFMON": "needs root", "SYSLOG": "addresses are hidden", "hostPID": "this is a pid namespace",
              "DAC_READ_SEARCH": "without CAP_DAC_READ_SEARCH", "SYS_PTRACE": "without CAP_SYS_PTRACE"}
    assert {*prices, "IPC_LOCK"} == {"hostPID", *daemon_set()["containers"][0]["securityContext"]["capabilities"]["add"]}
    with Postgres(node.root):
        for name, price in prices.items():
            done = watched(without(name))
            assert price in done.stderr and ("postgres.max_wal_size" in done.stdout) == (name == "SYSLOG"), name
    with node.watching(without("IPC_LOCK"), tmp_path) as watch:
        assert re.search(r"VmLck:\s+0 ", Path(f"/proc/{watch.pid}/status").read_text())
