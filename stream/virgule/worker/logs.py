"""The worker's log: one line an event, as JSON or as text."""

import logging
import traceback
from datetime import UTC, datetime

import orjson
from aiokafka.errors import KafkaError

_LIBRARIES = ("faust", "mode", "aiokafka", "aiohttp", "asyncio", "virgule.kafka.compat")
"""Faust's classes log under the name of the module that subclasses them."""


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if record.exc_info and record.exc_info[1]:
            event["exception"] = "".join(traceback.format_exception(record.exc_info[1]))
        return orjson.dumps(event).decode()


def _is_news(record: logging.LogRecord) -> bool:
    """aiokafka leaves an error on several futures. We report one, and asyncio would log the rest."""
    return not (record.exc_info and isinstance(record.exc_info[1], KafkaError))


def configure_logging(format: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Json() if format == "json" else logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    )
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("asyncio").addFilter(_is_news)
    for name in _LIBRARIES:  # below this, they log whole records and SASL exchanges
        logging.getLogger(name).setLevel(logging.ERROR)
        logging.getLogger(name).propagate = name != "aiokafka" or level == "debug"
