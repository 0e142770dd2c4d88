import os
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from broker import INSTALL_LINE, Broker, missing_programs
from support.kafka import Deployment
from support.models import Script, Understudy
from virgule import Restorer

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, the tests that share a broker of their own stay in one process."""
    for item in items:
        if "java" in item.fixturenames:
            item.add_marker(pytest.mark.kafka)
        for fixture in {"own_broker", "managed"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skipped test is a failure, unless it needs a GPU."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(params=["ungated", "gated"])
def with_and_without_a_gate(request, monkeypatch):
    """Runs a test a second time, with a gate in every scripted model."""
    if request.param == "gated":
        monkeypatch.setattr(Script, "gate", property(Understudy))


@pytest.fixture(scope="session")
def restorer():
    return Restorer("fast", threads=1)


@pytest.fixture(scope="session")
def java():
    if missing := missing_programs():
        pytest.skip(f"the Kafka tests need {' and '.join(missing)}: {INSTALL_LINE}")


@pytest.fixture(scope="session")
def broker(java, tmp_path_factory):
    """This process's broker, for tests that do not stop it. VIRGULE_TEST_BROKER names one to use instead."""
    if address := os.environ.get("VIRGULE_TEST_BROKER"):
        yield SimpleNamespace(address=address)
        return
    running = Broker(tmp_path_factory.mktemp("kafka"))
    running.start()
    yield running
    running.stop(kill=True)


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker.address, tmp_path) as made:
        yield made
