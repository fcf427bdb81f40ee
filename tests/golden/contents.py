"""Reads the names in a trace without wbtrace, as docs/trace-format.md describes it."""

import re
import struct
import subprocess
from pathlib import Path
from typing import Iterator

HOST = "example"
METADATA, EVENTS = 1, 2
PROCESS, ORIGIN, SITE, TASK = 1001, 1003, 1004, 1005

OURS = ("victim|culprit|control|bystander|hog|backup|postgres|pgbench|psql|wbt-clients|wbt-checkpoint|wbtrace|slow-disk|"
        "bash|sh|seq|fio|xfs_io|dd|mkdir|ln|touch|swapon|swapoff")
KERNELS = r"(kworker|ksoftirqd|swapper|migration|jbd2|xfsaild|dmcrypt_write)/.*|btrfs-\w+|md0_raid1|kswapd0|ext4lazyinit|rcu_preempt"


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(message: bytes, *path: int) -> Iterator[bytes]:
    """The texts or messages under this path of protobuf field numbers."""
    at = 0
    while at < len(message):
        tag, at = varint(message, at)
        if tag & 7 == 1:
            at += 8
            continue
        value, at = varint(message, at)
        if tag & 7 == 2:
            if tag >> 3 == path[0]:
                yield from fields(message[at:at + value], *path[1:]) if path[1:] else [message[at:at + value]]
            at += value


def content(trace: Path, kind: int) -> bytes:
    """Of all chunks of that kind, which together are one message."""
    data, at, frames = trace.read_bytes(), 16, b""
    while at < len(data):
        found, size = struct.unpack_from("<4xII", data, at)
        frames += data[at + 24:at + 24 + size] if found == kind else b""
        at += 24 + size
    return subprocess.run(["zstd", "-dc"], input=frames, capture_output=True, check=True).stdout


def private_names(trace: Path) -> set[str]:
    """The names that may be the recording machine's own. Only known ones pass."""
    metadata, events = content(trace, METADATA), content(trace, EVENTS)
    scratch = r"/(mnt|run/tmp)/.*"
    cgroup = r"/(wbtrace-\w{8}/wbtrace-limited)?"
    allowed = [
        (fields(metadata, 3), r"\d+\.\d+\.\d+((-\d+|\+deb\d+)-amd64)?"),
        (fields(metadata, 4), rf"{HOST}|wbtrace-guest|\(none\)"),
        (fields(events, PROCESS, 2), f"{OURS}|{KERNELS}"),
        (fields(events, TASK, 2), f"{OURS}|{KERNELS}"),
        (fields(events, PROCESS, 3), cgroup),
        (fields(events, ORIGIN, 4), f"{scratch}|{cgroup}"),
        (fields(events, SITE, 4), scratch),
        (re.findall(rb"(?<![\w.])/\w\w+/[\w./-]+", metadata), rf"{scratch}|/dev/.*"),
    ]
    return {name.decode() for names, pattern in allowed for name in names if not re.fullmatch(pattern, name.decode())}
