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
from pycaption.scc import constants

TTML = "{http://www.w3.org/ns/ttml}"


class Encoder:
    """A Smart Encoder's Telnet port, as the manuals of `maker` describe it, and the screen that it feeds.

    It has pass-through mode alone. `faults` lists whatever a real encoder or decoder would have garbled.
    While `is_stalled`, nothing is read, and while it has a `refusal`, that is its answer to `^A3`.
    """

    def __init__(self, maker="evertz", channel=1):
        self.maker, self.refusal = maker, None
        self.received, self.commands, self.faults = b"", [], []
        self.screen = Decoder(channel, self.faults)
        self.state, self.is_stalled = "transparent", False
        """Captions that come with the video pass only in the transparent state."""
        self._port, self._connection = 0, None
        self._field = f"F{(channel + 1) // 2}"
        self.come_up()

    def __getattr__(self, name):
        return getattr(self.screen, name)

    @property
    def address(self):
        return f"127.0.0.1:{self._port}"

    @property
    def is_connected(self):
        return self._connection is not None and self._connection.fileno() >= 0

    def say(self, data):
        self._connection.sendall(data)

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
                self._command, self._pair = None, b""
                with self._connection as connection, suppress(ConnectionError):
                    connection.sendall(b"\xff\xfb\x01*")  # a Telnet option, and the prompt
                    while (data := connection.recv(4096)) and self._is_still_up():
                        self.received += data
                        for byte in data:
                            self._read(byte)

    def _is_still_up(self):
        while self.is_stalled and self._listener:
            time.sleep(0.01)
        return self._listener is not None

    def _read(self, byte):
        if byte == 0x03:
            if self.state == "pass-through":
                self.state = "null" if self.maker == "evertz" else "transparent"
        elif self.state == "pass-through":
            self._pair += bytes([byte])
            if len(self._pair) == 2:
                # Both makers send each control code of field 1 twice.
                for _ in range(1 + (self._field == "F1" and 0x10 <= self._pair[0] & 0x7F < 0x20)):
                    self.screen.decode(self._pair)
                self._pair = b""
        elif byte == 0x01:
            self._command = ""
        elif self._command is None:
            self.faults.append(byte)
        elif byte == 0x0D:
            self.commands.append(self._command)
            self._command = None
            self.say(self._obey(*self.commands[-1].split()).encode() + b"\r\n")
        else:
            self._command += chr(byte)

    def _obey(self, number, field="F1"):
        if number not in "37":
            return "E1"
        if field != self._field or (number == "7" and self.maker == "eeg"):  # EEG's takes a channel
            return "E2"
        if number == "3" and self.refusal:
            return self.refusal
        self.state = "pass-through" if number == "3" else "transparent"
        return "*"


class Decoder:
    """One channel of CEA-608 roll-up, with pycaption's tables of letters."""

    def __init__(self, channel, faults):
        self.rows, self.all_rows, self.erased_at, self.positions = [], [], [], set()
        self._times = []
        self._channel, self._faults, self._last, self._depth = channel, faults, None, 0

    @property
    def text(self):
        return " ".join(" ".join(self.all_rows).split())

    @property
    def aired(self):
        """Each word, with the Unix time of its airing."""
        return list(zip(self.text.split(), self._times, strict=False))

    def decode(self, pair):
        if not all(byte.bit_count() % 2 for byte in pair):
            self._faults.append(pair)
        first, second = (byte & 0x7F for byte in pair)
        is_double, self._last = pair == self._last, None if pair == self._last else pair
        if not 0x10 <= first < 0x20:
            self._last = None
            self._write("".join(constants.CHARACTERS[f"{byte:02x}"] for byte in pair))
        elif bool(first & 8) != (self._channel % 2 == 0):
            self._faults.append(pair)
        elif not is_double:
            self._obey(first & ~8, second)

    def _obey(self, first, second):
        code = bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in (first, second)).hex()
        command = second if first == 0x14 + (self._channel > 2) else None
        if command in (0x25, 0x26, 0x27):
            self._depth = command - 0x23
        elif command == 0x2D and self._depth:
            self.rows = [*self.rows[1 - self._depth :], ""]
            self.all_rows.append("")
        elif command == 0x2C:
            self.rows, self._depth = [], 0
            self.erased_at.append(time.time())
        elif code in constants.SPECIAL_CHARS:
            self._write(constants.SPECIAL_CHARS[code])
        elif code in constants.EXTENDED_CHARS:
            self.rows[-1] = self.rows[-1][:-1]
            self._write(constants.EXTENDED_CHARS[code])
        elif position := constants.PAC_BYTES_TO_POSITIONING_MAP.get(code[:2], {}).get(code[2:]):
            self.positions.add(position)
        else:
            self._faults.append(code)

    def _write(self, text):
        if text and (not self.rows or len(self.rows[-1] + text) > 32):
            self._faults.append(text)
        elif text:
            self.rows[-1] = self.all_rows[-1] = self.rows[-1] + text
            self._times += [time.time()] * (len(self.text.split()) - len(self._times))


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
