import json

import pytest
from rig import SlowDisk, wbtrace

pytestmark = pytest.mark.root


def compared(*argv):
    result = json.loads(wbtrace(*argv, "--format", "json").stdout)
    return result, {metric["name"]: metric for metric in result["metrics"]}


def test_the_reason_is_named_and_traces_and_their_json_agree(tmp_path):
    """The second side flushes 8 MiB where the first flushes 64 KiB, on a disk that writes 20 MiB a second."""
    flush = 'for _ in 1 2 3; do dd if=/dev/zero of="$WBTRACE_DIR/f" bs={} count=1 conv=fdatasync; done'
    with SlowDisk(mib_per_s=20) as disk:
        _, metrics = compared("ab", "--path", disk.path, "--rounds", 2, "--warm-up", 0, "-o", tmp_path,
                              "--before-command", flush.format("64k"), "--after-command", flush.format("8M"))
        assert [path.name for path in disk.path.iterdir()] == ["lost+found"]
    assert metrics["elapsed"]["after"] > 1.1 and metrics["sync_p99"]["after"] > 300

    def sides(ending):
        return [word for side in ("before", "after") for word in ("--" + side, *sorted(tmp_path.glob(side + ending)))]

    for trace in tmp_path.glob("*.wbt"):
        trace.with_suffix(".json").write_text(wbtrace("report", trace, "--format", "json").stdout)
    result, from_traces = compared("compare", *sides("*.wbt"))
    assert from_traces == compared("compare", *sides("*.json"))[1]
    assert from_traces["call.fdatasync"]["after"] > 500
    assert result["reason"]["cause"] == "app_flush"


def test_a_commands_load_is_joined_with_its_trace(tmp_path):
    load = ('dd if=/dev/zero of="$WBTRACE_DIR/f" bs=2M count=1 conv=fsync; '
            'echo "number of transactions actually processed: {0}"; echo "tps = {0}"')
    with SlowDisk(mib_per_s=20) as disk:
        _, metrics = compared("ab", "--path", disk.path, "--rounds", 1, "--warm-up", 0, "-o", tmp_path,
                              "--before-command", load.format(1), "--after-command", load.format(1000))
    assert metrics["tps"]["after"] == pytest.approx(1000)
    assert metrics["call.fsync"]["unit"] == "ms/transaction"
    assert metrics["call.fsync"]["before"] > 90 > metrics["call.fsync"]["after"]


def test_fios_output_is_the_load_and_only_the_victims_waiting_counts(tmp_path):
    load = ('cd "$WBTRACE_DIR"; dd if=/dev/zero of=other bs=2M count=1 conv=fsync 2>/dev/null; '
            "fio --name=log --rw=write --bs=64k --size=4m --fdatasync=1 --fallocate=none --output-format=json")
    with SlowDisk(mib_per_s=20) as disk:
        words = "ab", "--path", disk.path, "--rounds", 1, "--warm-up", 0, "-o", tmp_path, "--command", load
        _, metrics = compared(*words)
        result, of_fio = compared(*words, "--comm", "fio")
        assert "match nobody" in wbtrace(*words, "--comm", "fi0", status=1).stderr
    assert "Only the waiting of fio counts" in result["setup"]
    assert "elapsed" not in metrics and metrics["log.sync.latency_p99"]["primary"]
    assert "call.fsync" in metrics and "call.fsync" not in of_fio
    assert 1.5 <= metrics["disk.per_byte"]["after"] < 3 and metrics["journal.commits"]["after"] > 5
    assert 1 <= metrics["files.extents"]["after"] < 5 and metrics["memory.peak_cached"]["after"] > 6


def test_output_that_is_no_load_is_not_passed_over_in_silence(tmp_path):
    with SlowDisk(mib_per_s=20) as disk:
        result, _ = compared("ab", "--path", disk.path, "--rounds", 2, "--warm-up", 0, "-o", tmp_path, "--command", "echo 12 MB/s")
    assert result["warnings"][0].startswith("every run before: no result was recognised")
