"""The stored recording of docs/postgres.md's run, as the page and the other formats show it."""

import re

from golden import trace
from rig import wbtrace
from sample import exports
from sample.browser import chromium

TWO_SPIKES = trace("postgres")


def test_the_page_labels_a_checkpoint_spike_and_a_writeback_spike(tmp_path):
    page = tmp_path / "run.html"
    wbtrace("report", TWO_SPIKES, "--format", "html", "-o", page)
    details = []
    with chromium() as browser:
        browser.open(page)
        for mark in ("#mark-2", "#mark-3"):
            browser.element(mark).click()
            details.append(browser.element("#detail").text)
        assert browser.errors() == []
    checkpoint = r"(?s)checkpoint sync phase\n.*disk served: \S+ MiB .{0,40}\n9\d% checkpointer\S+ flushing base/\S+ \(orders\)"
    writeback = r"(?s)disk served: \S+ MiB .{0,40}\n\d+% kernel writeback [^\n]*\(archive\), dirtied by backend"
    assert any(re.search(checkpoint, detail) for detail in details), details
    assert any(re.search(writeback, detail) for detail in details), details


def test_a_redacted_report_names_no_table_or_folder():
    names = rb"orders|\barchive\b|pgbench_accounts|/wbtrace-\w{8}"
    plain, hidden = exports(TWO_SPIKES), exports(TWO_SPIKES, "--redact")
    for form, output in hidden.items():
        assert re.search(names, plain[form]) and not re.search(names, output), form
    assert re.search(rb"base/\d+/\d+ \(table\d+\)", hidden["text"])
    assert b"pg_wal/0000" in hidden["html"]


def test_the_pages_tables_label_both_spikes():
    page = wbtrace("report", TWO_SPIKES, "--format", "html").stdout
    rows = [re.sub(r"<[^>]*>", " ", row) for row in re.findall(r"(?s)<tr.*?</tr>", page)]
    assert any(all(words in row for words in ("checkpointer", "flushing", "orders", "sync phase")) for row in rows)
    assert any(all(words in row for words in ("kernel writeback", "archive", "outside any checkpoint")) for row in rows)


def test_a_log_of_another_time_is_refused(tmp_path):
    (tmp_path / "old").write_text("progress: 1741089601.000 s, 5.0 tps, lat 1.000 ms stddev 1.000\n")
    assert "2025-03-04" in wbtrace("report", TWO_SPIKES, "--with", tmp_path / "old", status=1).stderr
