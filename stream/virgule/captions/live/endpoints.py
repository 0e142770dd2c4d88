"""What Zoom's and YouTube's caption endpoints expect. Their URLs are credentials, and go in no message."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from yarl import URL

from virgule.captions.live.output import Target
from virgule.captions.writers.srt import inert
from virgule.errors import SettingsError, quoted

_REGIONS = {"en": "US", "ca": "ES", "gl": "ES", "ja": "JP", "ko": "KR", "uk": "UA", "zh": "CN"}
_OLDEST_S = 30
"""YouTube refuses a time that is a minute from its own."""


@dataclass(frozen=True, slots=True)
class Caption:
    """A cue that waits to be posted. Its times are Unix times."""

    lines: list[str]
    language: str
    said_at: float
    committed_at: float = 0.0
    """When its first word was committed."""
    held_s: float = 0.0
    """How long that word waited for the rest of the cue, which does not count towards its age."""


class Endpoint(Target, ABC):
    """The address to which one stream's captions are posted, and how its service wants them."""

    has_secret = True

    @classmethod
    def parse(cls, setting: str) -> Self:
        """From `STREAM=FILE`. Nothing but the stream is quoted back, in case the URL was given by mistake."""
        option = f"--{cls.name.lower()}"
        stream, _, path = setting.partition("=")
        if not stream or not path or "://" in setting:
            raise SettingsError(
                f"{option} takes STREAM=FILE; keep the URL in that file, since it is a secret"
            )
        place = f"the {option} file for {quoted(stream)}"
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise SettingsError(f"cannot read {place}: {error.strerror}") from None
        with suppress(ValueError):
            url = URL(text, encoded=True)  # as it is, or its signature would no longer match
            is_one_word = text.isascii() and text.isprintable() and " " not in text
            if is_one_word and url.scheme in ("http", "https") and url.host and url.port:
                return cls(stream, url)
        raise SettingsError(f"{place} must hold one http or https URL, and nothing else")

    @abstractmethod
    def request(self, caption: Caption, seq: int) -> tuple[URL, str]:
        """Where to post a caption, and the body."""

    def last_seq_url(self) -> URL | None:
        """Where to ask for the number of the last caption that arrived."""
        return None

    def heed(self, answer: str) -> None:
        """Learn from the body of an answer."""

    def _with(self, seq: int, **parameters: object) -> URL:
        """The URL with `seq`, and with those other parameters that it does not have already."""
        kept = [pair for pair in self.url.raw_query_string.split("&") if pair and not pair.startswith("seq=")]
        added = {name: value for name, value in parameters.items() if name not in self.url.query}
        query = "&".join([*kept, urlencode({"seq": seq} | added)])
        return URL(f"{self.url.with_query(None).with_fragment(None)}?{query}", encoded=True)


class Zoom(Endpoint):
    """A Zoom meeting's caption URL, which takes plain text."""

    name = "Zoom"

    def request(self, caption: Caption, seq: int) -> tuple[URL, str]:
        """Zoom wraps the text to each viewer's window, so our line breaks are left out."""
        region = _REGIONS.get(caption.language, caption.language.upper())
        return self._with(seq=seq, lang=f"{caption.language}-{region}"), " ".join(caption.lines) + "\n"

    def last_seq_url(self) -> URL:
        return URL(f"{self.url.origin()}{self.url.raw_path}/seq?{self.url.raw_query_string}", encoded=True)


class YouTube(Endpoint):
    """A YouTube live stream's caption URL, which takes a time and text."""

    name = "YouTube"

    _ahead_s = 0.0
    """How far YouTube's clock is ahead of ours."""
    _latest = 0.0

    def request(self, caption: Caption, seq: int) -> tuple[URL, str]:
        now = time.time()
        self._latest = max(self._latest, min(now, max(caption.said_at, now - _OLDEST_S)))
        stamp = datetime.fromtimestamp(self._latest + self._ahead_s, UTC).replace(tzinfo=None)
        text = "<br>".join(map(inert, caption.lines))
        return self._with(seq=seq), f"{stamp.isoformat(timespec='milliseconds')}\n{text}\n"

    def heed(self, answer: str) -> None:
        with suppress(ValueError):
            ahead_s = (
                datetime.fromisoformat(answer.strip()[:23]).replace(tzinfo=UTC).timestamp() - time.time()
            )
            if abs(ahead_s - self._ahead_s) > 1:  # less is the network's delay, and would only add jitter
                self._ahead_s = ahead_s
