"""Argument types for the scripts that print the manual's tables."""

from pathlib import Path


def made_directory(text: str) -> Path:
    """Made at once, so that a bad path fails before a long run and not in each of its cases."""
    Path(text).mkdir(parents=True, exist_ok=True)
    return Path(text)
