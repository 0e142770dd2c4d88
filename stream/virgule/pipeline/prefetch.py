"""Reading a blocking source, such as standard input, on a thread, and taking what has arrived in batches."""

import asyncio
import math
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Prefetcher(Generic[Item]):
    """Starts reading at once, and keeps about one batch ahead of whoever takes the items.

    A batch is full at `batch_items` items, or once their `size` adds up to `batch_size`. The thread is a
    daemon, so that a program can end while it waits for input.
    """

    def __init__(
        self,
        items: Iterable[Item],
        batch_items: int = 2048,
        size: Callable[[Item], int] = lambda item: 0,
        batch_size: float = math.inf,
    ) -> None:
        self.is_behind = False
        """Whether the last batch was full, so that more input is probably waiting."""
        self.ended = False
        """Whether the last batch reached the end of the source."""
        self.error: Exception | None = None
        """What the source raised, if that is how it ended."""
        self._batch_items, self._size, self._batch_size = batch_items, size, batch_size
        self._waiting: deque[Item] = deque()
        self._waiting_size = 0
        self._is_exhausted = False
        self._changed = threading.Condition(threading.Lock())
        threading.Thread(target=self._read, args=(items,), name="virgule-input", daemon=True).start()

    def take(self, wait_s: float) -> list[Item]:
        """Return all that has arrived, waiting up to `wait_s` for the first item or for the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_exhausted != self.ended, wait_s)
            self.is_behind, self.ended = self._is_full(), self._is_exhausted
            batch, self._waiting_size = list(self._waiting), 0
            self._waiting.clear()
            self._changed.notify()
        return batch

    async def batches(self, tick_s: float = 0.25) -> AsyncIterator[list[Item]]:
        """Yield each batch, or an empty one after a quiet tick, and at last raise what the source raised."""
        while not self.ended:
            yield await asyncio.to_thread(self.take, tick_s)
        if self.error:
            raise self.error

    def _is_full(self) -> bool:
        return len(self._waiting) >= self._batch_items or self._waiting_size >= self._batch_size

    def _read(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._waiting.append(item)
                    self._waiting_size += self._size(item)
                    if len(self._waiting) == 1:
                        self._changed.notify()
                    while self._is_full():
                        self._changed.wait()
        except Exception as error:
            self.error = error
        with self._changed:
            self._is_exhausted = True
            self._changed.notify()
