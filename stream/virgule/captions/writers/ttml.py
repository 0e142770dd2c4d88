"""TTML, in the IMSC 1 Text profile, which every later IMSC player also takes."""

from dataclasses import dataclass
from html import escape

from virgule.captions.cues import COLOURS, WHITE, Cue, timestamp
from virgule.captions.writers.base import CueWriter
from virgule.messages import is_language_tag

_HEAD = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
    xmlns:tts="http://www.w3.org/ns/ttml#styling" ttp:profile="http://www.w3.org/ns/ttml/profile/imsc1/text"
    ttp:timeBase="media" xml:lang="{language}">
  <head>
    <styling>
      <style xml:id="cue" tts:fontFamily="proportionalSansSerif" tts:fontSize="80%" tts:lineHeight="125%"
             tts:textAlign="center"/>
      <style xml:id="text" tts:color="#ffffff" tts:backgroundColor="#000000"/>
    </styling>
    <layout>
      <region xml:id="low" tts:origin="10% 60%" tts:extent="80% 30%" tts:displayAlign="after"/>
    </layout>
  </head>
  <body>
    <div>
"""


@dataclass(slots=True)
class TtmlWriter(CueWriter):
    """Writes each cue as a paragraph, which names its language if that is not the document's."""

    suffix = ".ttml"

    count: int = 0
    language: str = ""

    def head(self, language: str) -> str:
        self.language = xml_language(language)
        return _HEAD.format(language=self.language)

    def cue(self, cue: Cue) -> str:
        self.count += 1
        times = f'begin="{timestamp(cue.start)}" end="{timestamp(cue.end)}"'
        language = "" if cue.language == self.language else f' xml:lang="{xml_language(cue.language)}"'
        text = "<br/>".join(map(_span, cue.lines, cue.colours))
        return f'      <p xml:id="c{self.count}" {times} region="low" style="cue"{language}>{text}</p>\n'

    def foot(self) -> str:
        return "    </div>\n  </body>\n</tt>\n"


def _span(line: str, colour: str) -> str:
    style = "" if colour == WHITE else f' tts:color="{COLOURS[colour]}"'
    return f'<span style="text"{style}>{escape(line, quote=False)}</span>'


def xml_language(language: str) -> str:
    """The value for `xml:lang`, which is empty for a language that is not known."""
    return language if is_language_tag(language) else ""
