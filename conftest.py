"""`pytest --quick` leaves out the tests that need dsh or a browser."""

import os

import pytest
from support.platform_limits import has, needs

from dsh_recovery_core.testing import Dsh


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip the tests that need dsh or a browser.")


def pytest_configure(config):
    # A test is skipped when it makes a driver, through whichever fixture. So no test needs a mark.
    if config.getoption("quick"):
        patch = pytest.MonkeyPatch()
        patch.setattr(Dsh, "__init__", lambda *_, **__: pytest.skip("it needs dsh"))
        config.add_cleanup(patch.undo)


@pytest.fixture(autouse=True)
def _skip_at_the_first_symbolic_link(request, monkeypatch):
    if not has("symbolic links") and "tmp_path" in request.fixturenames:
        request.getfixturevalue("tmp_path")  # pytest itself tries to make a link to it
        monkeypatch.setattr(os, "symlink", lambda *_, **__: needs("symbolic links"))


def pytest_runtest_setup(item):
    if item.config.getoption("quick") and "browser" in item.fixturenames:
        pytest.skip("it needs a browser")
