import pytest

from broker import Broker
from support.kafka import Deployment
from support.studio import Studio


@pytest.fixture
def studio(deployment):
    made = Studio(deployment)
    yield made
    made.stop()


@pytest.fixture(scope="module")
def own_broker(java, tmp_path_factory):
    """A broker that a test may stop, and whose log cleaner does not dawdle."""
    running = Broker(tmp_path_factory.mktemp("kafka"), properties={"log.cleaner.backoff.ms": "200"})
    running.start()
    yield running
    running.stop(kill=True)


@pytest.fixture
def own_deployment(own_broker, tmp_path):
    with Deployment(own_broker.address, tmp_path) as made:
        yield made
