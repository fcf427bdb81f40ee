"""Invented logs of a load, and the words of a text or a page without their layout."""

import html
import re
from collections.abc import Iterable

NOON = 1741089600  # 2025-03-04 12:00:00 UTC


def progress_log(seconds: Iterable[tuple[float, float]], start: float = 0, late: float = 0) -> str:
    """pgbench's lines for each second's rate and latency. A `start` from 1e9 is Unix time."""
    return "".join(f"progress: {start + index + 1 + late:.3f} s, {tps:.1f} tps, lat {ms:.3f} ms stddev {ms / 4:.3f}\n"
                   for index, (tps, ms) in enumerate(seconds))


def flowed(text: str) -> str:
    return " ".join(text.split())


def page_words(page: str) -> str:
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    return flowed(html.unescape(re.sub(r"<[^>]*>", " ", page)))
