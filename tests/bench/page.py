"""Size and drawing time of the page of a 24-hour run, beside the page of a 1-minute run."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from sample import sample  # noqa: E402
from sample.browser import Browser, chromium  # noqa: E402

ROUNDS = 5


def drawing_ms(browser: Browser, page: Path) -> float:
    """From the start of navigation until the frame after the first painted one."""
    browser.open(page)
    return float(browser.value("performance.now()"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        medians = []
        for label, seconds in (("1 minute", 60), ("24 hours", 86400)):
            page = Path(folder) / f"{seconds}.html"
            page.write_bytes(sample("html", seconds, traits=("busy",)))
            times = [drawing_ms(browser, page) for _ in range(ROUNDS)]
            medians.append(statistics.median(times))
            size = page.stat().st_size / 1e6
            print(f"{label}: {size:.2f} MB, drawn in {medians[-1]:.0f} ms (slowest of {ROUNDS}: {max(times):.0f} ms)")
        print(f"1440 times the run takes {medians[1] / medians[0]:.1f} times as long to draw")


if __name__ == "__main__":
    main()
