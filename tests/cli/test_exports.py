"""The HTML page in a browser, the CSV in a CSV reader, and the Perfetto trace in protoc."""

import csv
import io
import itertools
import math
import re

import pytest
from sample import decode_perfetto, sample
from sample.browser import chromium

ALL_LANES = ["throughput", "latency", "waiting", "traffic", "memory"]
AWKWARD_NAMES = {
    b"</script><img src=x>": "</script><img src=x>",
    b"<!--<script>": "<!--<script>",
    b"two\nlines": "two\\nlines",
    b"\x1b[2Jclear": "\\x1b[2Jclear",
    b"caf\xe9": "caf\ufffd",
    b'=1+1,"x"': '=1+1,"x"',
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    def show_page(scheme="light", **options):
        page = tmp_path / "report.html"
        page.write_bytes(sample("html", **options))
        browser.open(page, scheme)
        return page

    yield show_page
    assert browser.errors() == []


def lanes(browser):
    return browser.value("[...document.querySelectorAll('.plot')].map(plot => plot.id)")


def test_the_page_opens_on_the_verdict_and_the_worst_incident(browser, show):
    show()
    assert browser.texts("h1") == ["An invented run, with two spikes a minute."]
    assert lanes(browser) == ALL_LANES
    assert [mark[:1] for mark in browser.texts("#marks button")] == ["1", "2"]
    assert browser.texts("#mark-2") == ["2: kernel writeback"]
    assert browser.texts(".story h2")[0] == "Incident 2: 2023-11-14 22:14:09 UTC, over after 1 s (seconds 49 to 50)"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_cause_has_one_colour_in_every_lane(browser, show, scheme):
    show(scheme)
    pixels = browser.value("""views.slice(2, 4).map(({graph, plot}) => [...plot.querySelector('canvas')
        .getContext('2d').getImageData(graph.toDomXCoord(49.5), graph.getArea().h / 2, 1, 1).data])""")
    assert pixels == [[0xD5, 0x5E, 0x00, 0xFF]] * 2
    assert browser.element(".story .swatch").value_of_css_property("background-color") == "rgba(213, 94, 0, 1)"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colour_blind_readers_can_tell_the_causes_apart(browser, show, scheme):
    # Linear RGB as dichromats see it (Viénot, Brettel and Mollon, 1999), compared on a cube-root scale.
    def seen(colour, red_weight, blue_shift):
        red, green, blue = ((int(colour[at : at + 2], 16) / 255) ** 2.2 for at in (1, 3, 5))
        yellow = red_weight * red + (1 - red_weight) * green
        return [yellow ** (1 / 3), max(blue + blue_shift * (red - green), 0) ** (1 / 3)]

    show(scheme)
    colours = browser.value("data.causes.slice(0, -1).map(cause => colourOf(cause.name))")
    assert len(colours) == 9
    for eye in [(0.112, 0.004), (0.293, -0.022)]:
        for one, other in itertools.combinations(colours, 2):
            assert math.dist(seen(one, *eye), seen(other, *eye)) > 0.09, (one, other)


def test_a_page_from_logs_alone_says_how_to_record_the_rest(browser, show):
    show(traits=("untraced",))
    assert lanes(browser) == ["throughput", "latency"]
    assert browser.texts("#marks button")[0] in ("1: checkpoint sync phase", "2: outside any checkpoint")
    assert "wbtrace record" in browser.element("#detail").text


def test_a_trace_without_a_load_shows_sync_calls(browser, show):
    show(traits=("no-load",))
    assert lanes(browser) == ALL_LANES
    assert "Throughput sync calls a second" in browser.texts("h3")
    assert "tps" not in browser.element("main").text


def test_a_day_fits_in_five_megabytes_and_keeps_its_spikes(browser, show):
    page = show(seconds=86400, traits=("busy",))
    assert page.stat().st_size < 5_000_000
    assert lanes(browser) == ALL_LANES
    browser.element(".story a").click()
    assert re.search(r"[45]\d\d tps", browser.element("#detail").text)
    assert len(browser.texts(".stall")) == 1


@pytest.mark.parametrize("name, shown", AWKWARD_NAMES.items())
def test_a_name_stays_text(browser, show, name, shown):
    show(name=name)
    assert browser.value("document.images.length") == 0
    assert lanes(browser) == ALL_LANES
    browser.element("#mark-2").click()
    for place in (".stories", ".senders", ".stall", "table"):
        assert f"{shown}, dirtied by {shown}[77]" in browser.element(place).text

    rows = list(csv.DictReader(io.StringIO(sample("csv", name=name).decode())))
    assert len(rows) == 60
    assert rows[49]["culprit_path"] == ("'" + shown if shown.startswith("=") else shown)

    trace = sample("perfetto", name=name)
    assert f"412 MiB of {shown},".encode() in trace
    assert decode_perfetto(trace)


def test_csv_leaves_what_is_unknown_empty():
    traced, untraced = (
        list(csv.DictReader(io.StringIO(sample("csv", traits=traits).decode())))[49] for traits in [(), ("untraced",)]
    )
    assert (traced["end_s"], traced["spike"], traced["culprit_cause"]) == ("50", "1", "kernel_writeback")
    assert traced["disk_kernel_writeback_bytes"] == str(90 * 2**20)
    parts = [float(value) for name, value in traced.items() if re.fullmatch("waited_.+_ms", name)]
    assert sum(parts) == pytest.approx(float(traced["waited_ms"]), abs=0.01)
    assert 450 <= float(untraced["tps"]) <= 550
    assert untraced["waited_ms"] == untraced["syncs_per_s"] == untraced["culprit_cause"] == ""


def test_perfetto_slices_nest_on_declared_tracks():
    text = decode_perfetto(sample("perfetto"))
    assert not re.search(r"^\s*\d+[: ]", text, re.MULTILINE)  # protoc prints unknown fields by number
    declared, open_slices, slices = set(), {}, []
    for packet in text.split("packet {")[1:]:
        fields = dict(re.findall(r'^ {2,4}(\w+): "?(.*?)"?$', packet, re.MULTILINE))
        if "uuid" in fields:
            declared.add(fields["uuid"])
            continue
        assert fields["track_uuid"] in declared
        stack, second = open_slices.setdefault(fields["track_uuid"], []), int(fields["timestamp"]) / 1e9
        if fields["type"] == "TYPE_SLICE_BEGIN":
            stack.append((fields["name"], second))
        elif fields["type"] == "TYPE_SLICE_END":
            slices.append((*stack.pop(), second))
    assert not any(open_slices.values())
    assert {("checkpoint", 10, 32), ("sync", 30, 32), ("kernel writeback (background)", 49, 50)} <= set(slices)
    assert ("fdatasync: kernel writeback", 49.02) in [found[:2] for found in slices]
