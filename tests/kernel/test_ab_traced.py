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
