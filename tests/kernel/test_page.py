"""Awkward names, all the way from the kernel to the page and the other formats."""

import csv
import io
import json
import os

import pytest
from rig import SlowDisk, wbtrace
from rig.recording import COMMITTER
from sample import decode_perfetto, exports
from sample.browser import chromium

pytestmark = pytest.mark.root


def test_awkward_file_names_stay_text_in_every_format(tmp_path):
    # With its slash, the first is a folder and a file. The culprit's own name starts with "=".
    name = b"</script><img src=x>\n\x1b[2J\xe9"
    shown = "</script><img src=x>\\n\\x1b[2J\ufffd"
    trace, page = tmp_path / "names.wbt", tmp_path / "names.html"
    (tmp_path / "=1+1").symlink_to("/bin/dd")
    with SlowDisk(mib_per_s=50) as disk:
        (disk.path / "<").mkdir()
        script = f'cd {disk.path}; {COMMITTER} --runtime=4 & sleep 2; {tmp_path}/=1+1 if=/dev/zero of="$0" bs=1M count=40 conv=fsync; wait'
        wbtrace("record", "--path", disk.path, "-o", trace, "--", "sh", "-c", script, os.fsdecode(name))
    output = exports(trace)

    assert b"\x1b" not in b"".join(output[form] for form in ["text", "json", "csv", "html"])
    assert shown in " ".join(output["text"].decode().split())
    assert any(stall["path"].endswith(name.decode(errors="replace")) for stall in json.loads(output["json"])["stalls"] if stall["comm"] == "=1+1")
    spike = next(row for row in csv.DictReader(io.StringIO(output["csv"].decode())) if row["culprit_path"].endswith(shown))
    assert spike["culprit_comm"] == "'=1+1"
    assert shown.encode() in output["perfetto"] and decode_perfetto(output["perfetto"])
    page.write_bytes(output["html"])
    with chromium() as browser:
        browser.open(page)
        browser.element("#next").click()
        assert browser.value("document.images.length") == 0
        assert shown in browser.texts(".stall")[0]
        assert browser.errors() == []
