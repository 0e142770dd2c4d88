"""One module a caption format."""

from virgule.captions.writers.base import Writer
from virgule.captions.writers.paragraphs import ParagraphWriter
from virgule.captions.writers.scc import SccWriter
from virgule.captions.writers.srt import SrtWriter
from virgule.captions.writers.ttml import TtmlWriter
from virgule.captions.writers.vtt import VttWriter

WRITERS: dict[str, type[Writer]] = {
    "vtt": VttWriter,
    "srt": SrtWriter,
    "ttml": TtmlWriter,
    "scc": SccWriter,
    "paragraphs": ParagraphWriter,
}
