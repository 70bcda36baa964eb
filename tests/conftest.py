"""The tiers: which tests run, how often, and beside which others."""

import fcntl

import pytest


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="repeat cases and fuzz")
    parser.addoption("--all", action="store_true", help="add the slow tier")


@pytest.fixture
def attempt():
    """The number of this repetition. Only a test marked `repeated` has more than one."""
    return 0


def runs_alone(item):
    return bool(item.get_closest_marker("alone") or item.get_closest_marker("slow"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Takes a turn on the machine. A fixture could not: a module's fixtures would be set up before it."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if runs_alone(item) else fcntl.LOCK_SH)
        yield


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("repeated")
    if marker and metafunc.config.getoption("--soak"):
        if "attempt" not in metafunc.fixturenames:
            metafunc.fixturenames.append("attempt")
        metafunc.parametrize("attempt", range(marker.args[0]))


def is_later_variant(item):
    return bool(item.get_closest_marker("variants")) and any(item.callspec.indices.values())


def is_soak_work(item):
    """Such cases are too many for one worker."""
    return item.config.getoption("--soak") and any(map(item.get_closest_marker, ("soak", "repeated")))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    left_out = [tier for tier, flag in (("soak", "--soak"), ("slow", "--all")) if not config.getoption(flag)]
    deselected = [item for item in items if any(item.get_closest_marker(tier) for tier in left_out)]
    if len(left_out) == 2:
        deselected += [item for item in items if is_later_variant(item) and item not in deselected]
    config.hook.pytest_deselected(items=deselected)
    items[:] = sorted((item for item in items if item not in deselected), key=runs_alone)
    # A file's tests go to one worker, because each worker would build its wheel or boot its guests again.
    for item in items:
        if runs_alone(item):
            item.add_marker(pytest.mark.xdist_group("alone"))
        elif not is_soak_work(item):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
