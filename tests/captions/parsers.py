"""Other people's parsers, each giving a list of (start, end, text)."""

import io
from xml.etree import ElementTree

import pycaption
from ttconv import model
from ttconv.imsc import reader as imsc_reader
from ttconv.scc import reader as scc_reader
from ttconv.srt import reader as srt_reader
from ttconv.vtt import reader as vtt_reader


def by_pycaption(text, format):
    reader = {
        "vtt": pycaption.WebVTTReader(ignore_timing_errors=False),
        "srt": pycaption.SRTReader(),
        "ttml": pycaption.DFXPReader(),
        "scc": pycaption.SCCReader(),
    }[format]
    captions = reader.read(text)
    [language] = captions.get_languages()
    return [
        (round(caption.start / 1000), round(caption.end / 1000), caption.get_text())
        for caption in captions.get_captions(language)
    ]


def by_ttconv(text, format):
    document = {
        "vtt": lambda: vtt_reader.to_model(io.StringIO(text)),
        "srt": lambda: srt_reader.to_model(io.StringIO(text)),
        "ttml": lambda: imsc_reader.to_model(ElementTree.ElementTree(ElementTree.fromstring(text))),
        "scc": lambda: scc_reader.to_model(text),
    }[format]()

    def text_in(paragraph):
        leaves = (node for node in paragraph.dfs_iterator() if isinstance(node, model.Text | model.Br))
        return "".join("\n" if isinstance(node, model.Br) else node.get_text() for node in leaves)

    paragraphs = [node for node in document.get_body().dfs_iterator() if isinstance(node, model.P)]
    return [
        (round((node.get_begin() or 0) * 1000), round(node.get_end() * 1000), text_in(node))
        for node in paragraphs
    ]
