"""TTML, in the IMSC 1 Text profile, which every later IMSC player also takes."""

from dataclasses import dataclass
from html import escape

from virgule.captions.cues import Cue, timestamp
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers.base import Writer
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
class TtmlWriter(Writer):
    suffix = ".ttml"

    count: int = 0
    language: str = ""

    def head(self, language: str, profile: CaptionProfile) -> str:
        self.language = _tag(language)
        return _HEAD.format(language=self.language)

    def cue(self, cue: Cue, profile: CaptionProfile) -> str:
        self.count += 1
        times = f'begin="{timestamp(cue.start)}" end="{timestamp(cue.end)}"'
        language = "" if cue.language == self.language else f' xml:lang="{_tag(cue.language)}"'
        text = "<br/>".join(f'<span style="text">{escape(line, quote=False)}</span>' for line in cue.lines)
        return f'      <p xml:id="c{self.count}" {times} region="low" style="cue"{language}>{text}</p>\n'

    def foot(self) -> str:
        return "    </div>\n  </body>\n</tt>\n"


def _tag(language: str) -> str:
    return language if is_language_tag(language) else ""
