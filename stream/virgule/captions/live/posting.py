"""Posting one stream's captions to one endpoint: in order, and each until it has arrived or is too old.

A caption keeps its number through every retry and restart, so the endpoint can drop one that it has.
"""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

import aiohttp
from yarl import URL

from virgule.captions.cues import Captions
from virgule.captions.live.endpoints import Caption, Endpoint
from virgule.captions.live.output import TIMEOUT_S, CaptionOutput, OutputMonitor, TargetError, reason_for
from virgule.captions.timeline import Timeline
from virgule.listening import proxy_for

_FIRST_WAIT_S = 0.1
_LONGEST_WAIT_S = 3
_ANSWER_BYTES = 200


@dataclass(slots=True)
class Outbox:
    """The captions that wait for one endpoint."""

    captions: list[Caption] = field(default_factory=list)
    seq: int = 1
    """The number of the first of them."""


@dataclass(eq=False)
class Poster(CaptionOutput):
    """Empties an outbox into an endpoint. `_save` stores the outbox, each time that it has changed."""

    takes_cues = True
    unit = "captions"

    _endpoint: Endpoint
    _timeline: Timeline
    _outbox: Outbox
    _save: Callable[[], None]
    monitor: OutputMonitor
    _max_hold_s: float
    _max_age_s: float

    def __post_init__(self) -> None:
        self._has_news = asyncio.Event()
        self._has_news.set()  # for what a restart found in the outbox
        self._may_have_arrived, self._knows_seq = bool(self._outbox.captions), False

    @property
    def waiting(self) -> int:
        return len(self._outbox.captions)

    unsent = waiting

    def take(self, captions: Captions) -> bool:
        timeline, now = self._timeline, time.time()
        origin = timeline.origin or (timeline.wall or now) - timeline.time / 1000
        for cue in captions.cues:
            committed_at = cue.words[0].committed_at
            held_s = min(now, cue.words[-1].committed_at + self._max_hold_s) - committed_at
            said_at = origin + cue.start / 1000
            self._outbox.captions.append(
                Caption(list(cue.lines), cue.language, said_at, committed_at, held_s)
            )
            self._has_news.set()
        return bool(captions.cues)

    async def run(self) -> None:
        timeout, proxy = aiohttp.ClientTimeout(TIMEOUT_S), proxy_for(self._endpoint.url)
        async with aiohttp.ClientSession(timeout=timeout, proxy=proxy) as session:
            while await self._has_news.wait():
                self._has_news.clear()
                wait_s = _FIRST_WAIT_S
                while self._drop_late():
                    try:
                        await self._deliver_first(session)
                        wait_s = _FIRST_WAIT_S
                    except TargetError as error:
                        self.monitor.note_failure(error)
                        await asyncio.sleep(random.uniform(wait_s / 2, wait_s))
                        wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _drop_late(self) -> bool:
        """Drop the captions that are too old to be worth showing, and say whether any are left."""
        captions, oldest = self._outbox.captions, time.time() - self._max_age_s
        if late := list(takewhile(lambda caption: caption.committed_at + caption.held_s < oldest, captions)):
            self.monitor.note_dropped(sum(len(line.split()) for caption in late for line in caption.lines))
            self._remove(len(late))
        return bool(captions)

    async def _deliver_first(self, session: aiohttp.ClientSession) -> None:
        caption = self._outbox.captions[0]
        if not await self._has_arrived(session):
            self._may_have_arrived = True
            await self._ask(session, *self._endpoint.request(caption, self._outbox.seq))
        self._knows_seq = True
        self._remove(1)
        self.monitor.note_success()
        self.monitor.note_sent(caption.committed_at)

    def _remove(self, count: int) -> None:
        """Take captions off the front. The next needs a new number if the endpoint may have had this one."""
        del self._outbox.captions[:count]
        self._outbox.seq += self._may_have_arrived
        self._may_have_arrived = False
        self._save()

    async def _has_arrived(self, session: aiohttp.ClientSession) -> bool:
        """At the start, ask which number the endpoint has reached: it may have had captions before."""
        if self._knows_seq or not (url := self._endpoint.last_seq_url()):
            return False
        try:
            last = int(await self._ask(session, url))
        except (TargetError, ValueError):
            return False
        self._knows_seq = True
        if last == self._outbox.seq and self._may_have_arrived:
            return True
        self._outbox.seq = max(self._outbox.seq, last + 1)
        self._save()
        return False

    async def _ask(self, session: aiohttp.ClientSession, url: URL, body: str | None = None) -> str:
        method, data = ("GET", None) if body is None else ("POST", body.encode())
        headers = {"Content-Type": "text/plain"} if data else {}
        try:
            async with session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as reply:
                answer = (await reply.content.read(_ANSWER_BYTES)).decode(errors="replace")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise TargetError(reason_for(error)) from None
        self._endpoint.heed(answer)
        if reply.status // 100 != 2:
            hint = {400: " (has the event begun?)", 403: " (is the URL whole, and still valid?)"}
            raise TargetError(f"HTTP {reply.status}{hint.get(reply.status, '')}")
        return answer
