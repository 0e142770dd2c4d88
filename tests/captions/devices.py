"""Stand-ins for a caption encoder and an EBU-TT Live node, written from their makers' descriptions."""

import asyncio
import socket
import struct
import threading
import time
from contextlib import suppress
from types import SimpleNamespace
from xml.etree import ElementTree

from aiohttp import web

TTML = "{http://www.w3.org/ns/ttml}"


class Encoder:
    """A Smart Encoder's Telnet port, and the screen that a viewer would see.

    In RealTime mode a word is aired at the space or carriage return after it. `faults` lists whatever a real
    encoder would have taken for a command, garbled or cut off. While `is_stalled`, nothing is read.
    """

    def __init__(self):
        self.received, self.commands, self.faults = b"", [], []
        self.rows, self.aired = [], []
        """The rows on screen, and each word with the Unix time of its airing."""
        self.all_rows, self.erased_at = [], []
        self.mode, self.is_stalled = None, False
        self._port, self._connection = 0, None
        self.come_up()

    @property
    def address(self):
        return f"127.0.0.1:{self._port}"

    @property
    def is_connected(self):
        return self._connection is not None and self._connection.fileno() >= 0

    @property
    def text(self):
        return " ".join(word for word, _ in self.aired)

    def come_up(self):
        self._listener = socket.create_server(("127.0.0.1", self._port))
        self._port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._serve, args=[self._listener], daemon=True)
        self._thread.start()

    def go_down(self):
        """Lose what was not read, reset the connection, and refuse the next."""
        listener, self._listener = self._listener, None
        for open_socket in filter(None, (listener, self._connection)):
            with suppress(OSError):
                open_socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                open_socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self.is_stalled = False

    close = go_down

    def _serve(self, listener):
        with listener, suppress(OSError):
            while self._listener:
                self._connection = listener.accept()[0]
                self.mode, self._command, self._word = None, None, ""
                with self._connection as connection, suppress(ConnectionError):
                    connection.sendall(b"\xff\xfb\x01*")  # a Telnet option, and the prompt
                    while (data := connection.recv(4096)) and self._is_still_up():
                        self.received += data
                        for byte in data:
                            self._read(chr(byte))

    def _is_still_up(self):
        while self.is_stalled and self._listener:
            time.sleep(0.01)
        return self._listener is not None

    def _read(self, letter):
        if letter == "\x03":
            self.mode, self._command, self._word = None, None, ""
        elif self._command is not None and letter == "\r":
            self.commands.append(self._command)
            self.mode, self._command = {"2": "real time", "3": "pass-through"}.get(self._command[0]), None
            self._needs_row = True
        elif self._command is not None:
            self._command += letter
        elif self.mode is None and letter == "\x01":
            self._command = ""
        elif self.mode == "pass-through":
            self._word += letter
            if self._word == "\x14\x2c":
                self.rows, self._word = [], ""
                self.erased_at.append(time.time())
        elif self.mode == "real time" and letter in " \r":
            self._air()
            self._needs_row |= letter == "\r"
        elif self.mode == "real time" and " " < letter < "\x7b" and letter not in "*\\^_`":
            self._word += letter
        else:
            self.faults.append(letter)

    def _air(self):
        if not self._word:
            return
        if self._needs_row:
            self.rows, self._needs_row = [*self.rows[-1:], ""], False
            self.all_rows.append("")
        self.rows[-1] = self.all_rows[-1] = f"{self.rows[-1]} {self._word}".strip()
        self.aired.append((self._word, time.time()))
        self._word = ""
        if len(self.rows[-1]) > 32:
            self.faults.append(self.rows[-1])


class EbuTtNode:
    """Takes a sequence that is published to it. While `is_stalled`, it reads nothing and answers no ping."""

    def __init__(self):
        self.documents, self.paths = [], []
        self.is_stalled = False
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.port = self._call(self._start())

    @property
    def rows(self):
        return self.documents[-1].rows if self.documents else None

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application()
        app.add_routes([web.get("/{path:.*}", self._receive)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    async def _receive(self, request):
        if self.is_stalled:
            raise web.HTTPServiceUnavailable
        connection = web.WebSocketResponse(autoping=False)
        await connection.prepare(request)
        self.paths.append(request.path)
        async for message in connection:
            if self.is_stalled:
                continue
            if message.type == web.WSMsgType.PING:
                await connection.pong(message.data)
            else:
                self.documents.append(_parsed(message.data))
        return connection


def _parsed(text):
    root = ElementTree.fromstring(text)
    spans = list(root.iter(f"{TTML}span"))
    return SimpleNamespace(
        text=text,
        at=time.time(),
        sequence=root.get("{urn:ebu:tt:parameters}sequenceIdentifier"),
        number=int(root.get("{urn:ebu:tt:parameters}sequenceNumber")),
        rows=[span.text for span in spans],
        styles=[span.get("style") for span in spans],
    )
