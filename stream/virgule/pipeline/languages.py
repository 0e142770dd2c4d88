"""Telling the operator, once, about a language that the model does not know."""

import logging
from functools import lru_cache

from virgule.core.stream import Stream

log = logging.getLogger(__name__)


def warn_if_unmodelled(stream: Stream) -> None:
    model = stream.config.model_for(stream.language)
    if stream.language not in model.language_ids and stream.words_heard:
        _warn(stream.language, model.name, ", ".join(model.language_ids))


@lru_cache(maxsize=256)
def _warn(language: str, model: str, known: str) -> None:
    log.warning("the model %s knows %s only, so words in %r pass through unchanged", model, known, language)
