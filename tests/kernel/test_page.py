"""Real recordings, as the page and the other formats show them."""

import csv
import io
import json
import os
import re
import subprocess

import pytest
from rig import WBTRACE, SlowDisk, wbtrace
from rig.two_spikes import record_two_spikes
from sample import decode_perfetto
from sample.browser import chromium

pytestmark = pytest.mark.root

FORMATS = ["text", "json", "csv", "html", "perfetto"]


def exports(trace, *options):
    command = [WBTRACE, "report", trace, *options, "--format"]
    return {form: subprocess.run([*command, form], check=True, capture_output=True).stdout for form in FORMATS}


@pytest.fixture(scope="module")
def two_spikes(tmp_path_factory):
    return record_two_spikes(tmp_path_factory.mktemp("two-spikes"))


def test_the_page_labels_a_checkpoint_spike_and_a_writeback_spike(two_spikes, tmp_path):
    page = tmp_path / "run.html"
    wbtrace("report", two_spikes.trace, "--format", "html", "-o", page)
    details = []
    with chromium() as browser:
        browser.open(page)
        for index in range(len(browser.texts("a[data-spike]"))):
            browser.element(f"a[data-spike='{index}']").click()
            details.append("\n".join(browser.texts("#detail h2, #detail > p")))
        assert browser.errors() == []
    checkpoint = r"checkpoint sync phase\n\d+% application flush \(fsync\) base/.*\(orders\), by checkpointer"
    writeback = r"outside any checkpoint\n\d+% kernel writeback .*\(archive\), dirtied by backend"
    assert any(re.search(checkpoint, detail) for detail in details), details
    assert any(re.search(writeback, detail) for detail in details), details


def test_a_redacted_report_names_no_table_or_folder(two_spikes):
    hidden = exports(two_spikes.trace, "--redact")
    for form, output in hidden.items():
        assert not re.search(rb"orders|\barchive\b|pgbench_accounts|/wbtrace-\w{8}", output), form
    assert re.search(rb"base/\d+/\d+ \(table\d+\)", hidden["text"])
    assert b"pg_wal/0000" in hidden["html"]


def test_awkward_file_names_stay_text_in_every_format(tmp_path):
    # With its slash, the first is a folder and a file. The culprit's own name starts with "=".
    name = b"</script><img src=x>\n\x1b[2J\xe9"
    shown = "</script><img src=x>\\n\\x1b[2J\ufffd"
    trace, page = tmp_path / "names.wbt", tmp_path / "names.html"
    (tmp_path / "=1+1").symlink_to("/bin/dd")
    with SlowDisk(mib_per_s=50) as disk:
        (disk.path / "<").mkdir()
        script = f'cd {disk.path}; sleep 2; {tmp_path}/=1+1 if=/dev/zero of="$0" bs=1M count=40 conv=fsync'
        wbtrace("record", "--path", disk.path, "-o", trace, "--", "sh", "-c", script, os.fsdecode(name))
    output = exports(trace)

    assert b"\x1b" not in b"".join(output[form] for form in ["text", "json", "csv", "html"])
    assert shown in " ".join(output["text"].decode().split())
    assert json.loads(output["json"])["stalls"][0]["path"].endswith(name.decode(errors="replace"))
    spike = next(row for row in csv.DictReader(io.StringIO(output["csv"].decode())) if row["culprit_path"])
    assert spike["culprit_path"].endswith(shown)
    assert spike["culprit_comm"] == "'=1+1"
    assert shown.encode() in output["perfetto"] and decode_perfetto(output["perfetto"])
    page.write_bytes(output["html"])
    with chromium() as browser:
        browser.open(page)
        assert browser.value("document.images.length") == 0
        assert shown in browser.texts(".stall code")[0]
        assert browser.errors() == []
