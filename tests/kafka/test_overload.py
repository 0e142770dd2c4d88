"""A worker with more input than it can take, under a model that is made slow."""

from support import rigged
from support.commands import wait_until
from support.rigged import Rigged
from support.studio import audit, closing, take
from virgule.worker.backlog import MAX_WAITING_RECORDS


def test_a_backlog_is_caught_up_in_long_steps_with_every_word(deployment):
    messages = take("news", 3000)
    deployment.create_topics()
    deployment.send(*messages, closing(messages[-1]))

    worker = rigged.start(deployment, "--overload-after", 1, window_s=0.005)
    deployment.read_until_closed("news")

    updates = deployment.updates["news"]
    assert audit(dict(enumerate(messages)), updates).is_clean
    assert len(updates) < len(messages) / 4
    assert {update.cause for update in updates} == {"input", "overload", "close"}
    wait_until(lambda: worker.metric("virgule_lag_records") == 0, "the lag to go")
    assert worker.metric("virgule_skipped_partials_total") > len(messages) / 2


def test_a_flood_does_not_hold_up_a_stream_behind_it(deployment):
    flood, quiet = take("flood", 600), take("quiet", 5)
    deployment.create_topics()
    deployment.send(*flood, closing(flood[-1]), *quiet, closing(quiet[-1]))

    rigged.start(deployment)
    streams = [record.key() for record in deployment.records("updates", 300)]

    assert b"quiet" in streams[:100]
    assert b"quiet" not in streams[100:]


def test_time_spent_on_a_backlog_flushes_no_stream(deployment):
    """The rest of `news` lies beyond what the worker holds in memory, for far longer than its time limit."""
    news = take("news", 20)
    flood = [{"stream": "flood", "time": n / 100} for n in range(MAX_WAITING_RECORDS + 6000)]
    deployment.create_topics()
    deployment.send(*news[:10], *flood, *news[10:], closing(news[-1]))

    rigged.start(deployment, "--max-wait", 0.5)
    deployment.read_until_closed("news")

    assert {update.cause for update in deployment.updates["news"]} == {"input", "close"}


def test_a_backlog_within_the_limit_gives_the_same_text_as_live_input(deployment):
    messages = take("news", 200)
    messages.append(closing(messages[-1]))
    deployment.create_topics()
    deployment.send(*messages)

    rigged.start(deployment)
    deployment.read_until_closed("news")

    assert audit(dict(enumerate(messages)), deployment.updates["news"], Rigged()).is_clean
