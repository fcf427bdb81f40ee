"""The pages as people use them: in two browsers, on a phone, in the dark, by touch and by keyboard."""

import pytest
from golden import trace
from rig import wbtrace
from sample import sample
from sample.browser import DESK, GECKODRIVER, LAPTOP, PHONE, chromium, firefox
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

CHECKPOINT = "Incident 1: 2023-11-14 22:13:50 UTC, over after 1 s (seconds 30 to 31), checkpoint sync phase"
SIZES = pytest.mark.parametrize("size", [DESK, LAPTOP, PHONE], ids=["desk", "laptop", "phone"])


@pytest.fixture(scope="module", params=[chromium, firefox])
def opened(request):
    if request.param is firefox and not GECKODRIVER.exists():
        pytest.skip("needs geckodriver: run scripts/fetch-servers")
    with request.param() as browser:
        yield browser


@pytest.fixture
def browser(opened):
    yield opened
    assert opened.errors() == []


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "sample.html").write_bytes(sample("html"))
    for name in ("postgres", "postgres-sessions", "run-paced"):
        wbtrace("report", trace(name), "--format", "html", "-o", folder / f"{name}.html")
    wbtrace("compare", "--before", trace("run-unpaced"), "--after", trace("run-paced"), "--format", "html",
            "-o", folder / "compare.html")
    return {page.stem: page for page in folder.iterdir()}


def stroke(browser, kind, *seconds):
    """Presses at the first moment, and lets go at the last."""
    browser.value("byId('stage').scrollIntoView()")
    actions = ActionBuilder(browser.driver, mouse=PointerInput(kind, kind), duration=30)
    for index, second in enumerate(seconds):
        x, y = browser.value(f"[views[0].plot.getBoundingClientRect()].flatMap(box => "
                             f"[box.x + views[0].graph.toDomXCoord({second}), box.y + 30])")
        actions.pointer_action.move_to_location(round(x), round(y))
        if index == 0:
            actions.pointer_action.pointer_down()
    actions.pointer_action.pointer_up()
    actions.perform()
    browser.settle()


def ranges(browser):
    browser.settle()
    return {tuple(round(edge) for edge in pair) for pair in browser.value("views.map(v => v.graph.xAxisRange())")}


def is_on_screen(browser, selector):
    return browser.value(f"[document.querySelector('{selector}').getBoundingClientRect()].every("
                         "box => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)")


@SIZES
@pytest.mark.parametrize("kind", ["mouse", "touch"])
def test_a_press_on_an_incident_shows_its_card_on_screen(browser, pages, size, kind):
    browser.open(pages["sample"], size=size)
    stroke(browser, kind, 30.5)
    assert browser.texts("#detail h2") == [CHECKPOINT]
    assert is_on_screen(browser, "#detail h2") and is_on_screen(browser, "#throughput")
    assert "checkpointer[4207] flushing 412 MiB of base/5/16397 with fsync" in browser.value("document.querySelector('.stall').textContent")
    stroke(browser, kind, 5.5)
    assert browser.texts("#detail h2") == ["22:13:25 UTC (5 to 6 s)"]
    assert browser.texts(".stall") == []


@pytest.mark.parametrize("kind, size", [("mouse", DESK), ("touch", PHONE)])
def test_a_drag_zooms_every_lane_and_names_the_spans_traffic(browser, pages, kind, size):
    browser.open(pages["sample"], size=size)
    stroke(browser, kind, 28.2, 32, 35.8)
    assert ranges(browser) == {(28, 36)}
    assert browser.texts("#detail h2") == ["22:13:48 UTC (28 to 36 s)"]
    checkpoint, commits = browser.value("[...document.querySelectorAll('.senders li')].map(row => row.textContent)")
    assert checkpoint.endswith("% checkpointer[4207] flushing base/5/16397 with fsync 90 MiB")
    assert "backend[4211]" in commits
    browser.element("#later").click()
    assert ranges(browser) == {(32, 40)}
    browser.element("#zoom-reset").click()
    assert ranges(browser) == {(0, 60)}


def test_the_keyboard_reaches_what_the_mouse_does(browser, pages):
    def press(*keys, shift=False):
        actions = ActionChains(browser.driver)
        (actions.key_down(Keys.SHIFT).send_keys(*keys).key_up(Keys.SHIFT) if shift else actions.send_keys(*keys)).perform()
        return browser.texts("#detail h2")[0]

    browser.open(pages["sample"])
    for _ in range(20):
        if browser.value("document.activeElement.id") != "lanes":
            press(Keys.TAB)
    assert press("n") == CHECKPOINT
    assert press("n").startswith("Incident 2")
    assert press(Keys.ARROW_LEFT) == "22:14:08 UTC (48 to 49 s)"
    assert browser.texts(".key b")[0] == browser.value("formatNumber(data.rate[48])")
    assert press(*[Keys.ARROW_RIGHT] * 5, shift=True) == "22:14:08 UTC (48 to 54 s)"
    press(Keys.ENTER)
    assert ranges(browser) == {(48, 54)}
    press("-")
    assert ranges(browser) == {(42, 60)}
    browser.value("document.querySelector('#detail .close').focus()")
    assert (press(Keys.ARROW_LEFT), press(Keys.ARROW_LEFT)) == ("22:14:07 UTC (47 to 48 s)", "22:14:06 UTC (46 to 47 s)")
    assert press("0", Keys.ESCAPE) == "All in view: 22:13:20 UTC (0 to 60 s)"


@SIZES
def test_the_address_carries_the_view_to_a_colleague(browser, pages, size):
    browser.open(pages["sample"])
    stroke(browser, "mouse", 20, 30, 40)
    browser.element("#mark-1").click()
    view = browser.value("location.hash")
    browser.open(pages["sample"], size=size, view=view)
    assert ranges(browser) == {(20, 40)}
    assert browser.texts("#detail h2") == [CHECKPOINT] and is_on_screen(browser, "#detail h2")


@pytest.mark.parametrize("view", ["#zoom=9,1&select=x", "#zoom=1e999,&select=900,901", "#select=<img src=x>"])
def test_a_broken_address_shows_the_whole_run(browser, pages, view):
    browser.open(pages["sample"], view=view)
    assert ranges(browser) == {(0, 60)}


def test_a_mark_stands_at_the_lowest_rate_and_its_card_gives_that_rate(browser, pages):
    browser.open(pages["postgres"])
    browser.element("#mark-3").click()
    assert browser.texts("#detail > p")[0].startswith("lowest 12 tps")
    swatch, plot = (browser.element(selector).rect for selector in ("#mark-3 .swatch", "#throughput"))
    second = browser.value(f"views[0].graph.toDataXCoord({swatch['x'] + swatch['width'] / 2 - plot['x']})")
    assert browser.value(f"data.rate[columnAt({second})]") == 12 == browser.value("Math.min(...data.rate)")


def test_own_flushes_are_drawn_apart_from_interference(browser, pages):
    browser.open(pages["run-paced"])
    own, others = browser.value("[data.waited.means.at(-1), data.waited.means[2]]")
    assert all(ms > 50 for ms in own) and [ms > 0 for ms in others] == [False, False, False, True, False, False]
    assert "own flushes" in [key.strip() for key in browser.texts(".key")]


@pytest.mark.parametrize("name", ["postgres", "postgres-sessions", "run-paced", "compare"])
def test_nothing_is_cut_off_on_a_phone(browser, pages, name):
    browser.open(pages[name], size=PHONE)
    browser.value("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert browser.value("[innerWidth, document.documentElement.scrollWidth]") == [375, 375]
    assert browser.value("[...document.querySelectorAll('td, dd, .scroll')].filter(one => "
                         "one.getBoundingClientRect().right > 375 || one.scrollWidth > one.clientWidth + 1).map(one => one.textContent)") == []


@SIZES
def test_the_first_screen_says_who_did_it_and_what_to_do(browser, pages, size):
    browser.open(pages["postgres"], size=size)
    assert is_on_screen(browser, "h1") and is_on_screen(browser, ".story code")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("name", ["postgres", "compare"])
def test_the_type_is_large_and_stands_out(browser, pages, name, scheme):
    browser.open(pages[name], scheme, PHONE)
    # An element of a chart is as large as the chart is scaled.
    sizes = browser.value("[...document.querySelectorAll('text')].map(one => "
                          "parseFloat(getComputedStyle(one).fontSize) * one.getScreenCTM().a)")
    assert name != "compare" or min(sizes) >= 12

    def light(variable):
        colour = browser.value(f"getComputedStyle(document.documentElement).getPropertyValue('--{variable}').trim()")
        return 0.05 + sum(weight * (int(colour[at:at + 2], 16) / 255) ** 2.2 for at, weight in ((1, 0.2126), (3, 0.7152), (5, 0.0722)))

    assert (light("card") < 0.2) == (scheme == "dark")
    for ink in ("ink", "muted", "link"):
        assert max(light(ink), light("card")) / min(light(ink), light("card")) >= 4.5


def test_each_chart_of_a_comparison_labels_both_axes(browser, pages):
    browser.open(pages["compare"])
    assert browser.texts(".chart .up") == ["share of transactions", "latency, ms (log scale)", "share of seconds"]
    assert [label.split()[0] for label in browser.texts(".chart .across")] == ["latency,", "percentile;", "transactions"]
