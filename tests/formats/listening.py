"""Reading input as the commands do, but in this process and with a scripted model."""

import io
import json

from support.messages import Live
from support.models import Script
from virgule.errors import InputError
from virgule.formats.files import read_blocks
from virgule.formats.live import decode
from virgule.formats.recordings import read_recording


def entries(content, format=None, encoding=None):
    data = content.encode() if isinstance(content, str) else content
    return list(read_recording(read_blocks(io.BytesIO(data), encoding), "news", format))


def read(content, format=None, encoding=None):
    found = [entry.content for entry in entries(content, format, encoding)]
    assert not [content for content in found if isinstance(content, InputError)]
    return found


def problems(content, format=None):
    return [
        (line, str(found)) for line, found, *_ in entries(content, format) if isinstance(found, InputError)
    ]


def decoded(*messages, format=None, memory=None):
    """The hypotheses in live messages. The memory goes through JSON each time, as in a checkpoint."""
    memory, hypotheses = {} if memory is None else memory, []
    for message in messages:
        message, headers = message if isinstance(message, tuple) else (message, None)
        hypotheses += decode(message, "news", memory, format, headers)
        memory.update(json.loads(json.dumps(memory)))
    return hypotheses


def played(hypotheses, **settings):
    """The stream after the core has had them all."""
    return Live(Script(), **settings).push(*hypotheses).close()


def spans(words):
    return [(word.word, word.start, word.end) for word in words]


def heard(hypotheses):
    return [word for hypothesis in hypotheses for word in hypothesis.words]


def said(hypotheses):
    return " ".join(word.word for word in heard(hypotheses))
