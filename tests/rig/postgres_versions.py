"""The servers that tests run on. It is apart from the rest of the rig, which the demo uses without pytest."""

import pytest

from .postgres import bindir_of


def needs(version: int) -> pytest.MarkDecorator:
    source = "scripts/fetch-servers" if version == 18 else "Debian 12's package"
    return pytest.mark.skipif(not (bindir_of(version) / "postgres").exists(), reason=f"needs PostgreSQL {version}: {source}")


# For `parametrize` or a fixture's `params`.
VERSIONS = [pytest.param(version, marks=needs(version)) for version in (15, 18)]
