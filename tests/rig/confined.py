"""Runs wbtrace as the package's unit and DaemonSet would have it run. Nothing outside the test's own mounts and cgroups changes."""

import configparser
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterable, Iterator

import yaml  # type: ignore[import]

from .disk import Resource, mounted
from .programs import ROOT, WBTRACE, run, wait_until

UNIT = ROOT / "packaging/wbtrace-watch.service"


def units_capabilities() -> set[str]:
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    assert unit["Service"]["AmbientCapabilities"] == unit["Service"]["CapabilityBoundingSet"]
    return {name.removeprefix("CAP_") for name in unit["Service"]["AmbientCapabilities"].split()}


def holding(capabilities: Iterable[str], uid: int) -> list[str]:
    """What to put before a command."""
    listed = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
    sets = [f"--{kind}={listed}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--no-new-privs", *sets]


@contextmanager
def cgroup() -> Iterator[Path]:
    """A new one in the unified hierarchy. It is removed with all below it, once their processes have ended."""
    root = run("findmnt", "-nfro", "TARGET", "-t", "cgroup2").stdout.strip()
    group = Path(tempfile.mkdtemp(prefix="wbtrace-", dir=root))
    try:
        yield group
    finally:
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def within(group: Path) -> list[str]:
    """What to put before a command."""
    group.mkdir(parents=True, exist_ok=True)
    return ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', str(group)]


class Systemd(Resource):
    """systemd as the first process of new namespaces, with the unit installed, `data` at /var/lib/postgresql and `other` at /srv.

    It can write to /tmp and to memory. The service's stderr goes to `log`."""

    BOOT = """
        mount --rbind /tmp /tmp
        for folder in /run /var/lib /var/tmp /usr/local/sbin /sys/fs/cgroup; do mount -t tmpfs -o mode=755 tmpfs $folder; done
        mkdir /run/dev /var/lib/postgresql
        cp -a /dev/null /dev/zero /dev/random /dev/urandom /run/dev
        mkdir /run/dev/shm /run/dev/pts
        mount --bind /run/dev /dev
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mount --bind /proc/sys /proc/sys
        mount --bind "$1" /var/lib/postgresql
        mount --bind "$3" /srv
        cp "$2/wbtrace" /usr/local/sbin
        for folder in / /sys /proc/sys; do mount -o remount,bind,ro $folder; done
        mount --make-rshared /
        exec env -i container=wbtrace SYSTEMD_UNIT_PATH="$2" SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none \\
            setpriv --bounding-set=-sys_time,-sys_module,-sys_boot /lib/systemd/systemd --unit=sysinit.target --log-target=null
    """

    def __init__(self, data: Path, other: Path) -> None:
        self.data, self.other = data, other

    def set_up(self) -> None:
        units = self.undo.enter_context(mounted("-t", "tmpfs", "tmpfs"))
        self.log = units / "log"
        self.log.touch()
        shutil.copy(WBTRACE, units)
        shutil.copy(UNIT, units)
        (units / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
        (units / f"{UNIT.name}.d").mkdir()
        (units / f"{UNIT.name}.d/log.conf").write_text(f"[Service]\nStandardError=append:{self.log}\n")
        namespaces = "--pid --mount-proc --cgroup --net --uts --ipc --kill-child".split()
        group = self.undo.enter_context(cgroup())
        outer = subprocess.Popen([*within(group), "setpriv", "--pdeathsig=KILL", "unshare", *namespaces,
                                  "sh", "-ec", self.BOOT, "boot", self.data, units, self.other], start_new_session=True)
        self.undo.callback(outer.wait)
        self.undo.callback(outer.kill)
        children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
        wait_until(children.read_text)
        pid = int(children.read_text())
        self.root = Path(f"/proc/{pid}/root")
        self.inside = ["nsenter", "--all", "--target", str(pid)]
        wait_until((self.root / "run/systemd/private").exists)
        # This removes its folders in /tmp.
        self.undo.callback(self.systemctl, "stop", UNIT.name)

    def systemctl(self, *words: str) -> str:
        return run(*self.inside, "systemctl", *words).stdout


def daemon_set() -> Any:
    """Its pod's spec."""
    documents = yaml.safe_load_all((ROOT / "packaging/daemonset.yml").read_text())
    return next(each for each in documents if each["kind"] == "DaemonSet")["spec"]["template"]["spec"]


def as_pod(spec: Any, node: Path, home: Path) -> list[str]:
    """The command line that runs the pod's container as a runtime would, if `node` were the node's root. `home` is a spare folder.

    The image is this machine's root. Of the spec it leaves out only resources and the runtime's own seccomp profile."""
    [container] = spec["containers"]
    security = container["securityContext"]
    assert security["capabilities"]["drop"] == ["ALL"] and not security["allowPrivilegeEscalation"] and not spec.get("hostNetwork")
    steps = [f"mount -t tmpfs tmpfs {home}", f"cd {home}", "mkdir -p upper/usr/local/bin work root", "touch upper/usr/local/bin/wbtrace",
             f"mount -t overlay -o lowerdir=/,upperdir={home}/upper,workdir={home}/work overlay root", "cd root",
             f"mount --bind {WBTRACE} usr/local/bin/wbtrace",
             "mount -t proc proc proc", "mount -t sysfs -o ro sysfs sys", "mount -t tmpfs tmpfs dev", "cp -a /dev/null dev"]
    sources = {volume["name"]: volume["hostPath"] for volume in spec["volumes"]}
    for mount in container["volumeMounts"]:
        host_path, point = sources[mount["name"]], "." + mount["mountPath"]
        source = node / host_path["path"].lstrip("/")
        if host_path["type"] == "DirectoryOrCreate":
            source.mkdir(parents=True, exist_ok=True)
        propagation = {"HostToContainer": "rslave", None: "rprivate"}[mount.get("mountPropagation")]
        steps += [f"mkdir -p {point}", f"mount --rbind {source} {point}", f"mount --make-{propagation} {point}"]
        steps += [f"mount -o remount,bind,ro {point}"] * mount.get("readOnly", False)
    steps += ["pivot_root . mnt", "umount --lazy /mnt"] + ["mount -o remount,bind,ro /"] * security["readOnlyRootFilesystem"]
    command = [*holding(security["capabilities"]["add"], security["runAsUser"]), *container["command"], *container["args"]]
    # A runtime may pass on the kernel's default for locked memory.
    steps.append("PATH=/usr/local/bin:/usr/bin exec prlimit --memlock=8388608 " + shlex.join(command))
    own_pids = [] if spec.get("hostPID") else ["--pid", "--kill-child"]
    return ["unshare", "--mount", "--propagation=slave", "--net", "--uts", "--ipc", "--cgroup", *own_pids, "sh", "-ec", "\n".join(steps)]
