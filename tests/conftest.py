import os

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "root: needs root, and skips without it")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root: it loads BPF programs or makes disks")


def pytest_sessionfinish(session):
    """In CI a test that ran nowhere is a failure."""
    if hasattr(session.config, "workerinput"):
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("WBTRACE_NO_SKIPS"):
        print(f"\n{len(skipped)} tests were skipped, which WBTRACE_NO_SKIPS forbids")
        session.exitstatus = 1
