"""A live `virgule captions`, and a stand-in for the endpoints that it posts to."""

import re
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from prometheus_client.parser import text_string_to_metric_families

from captions.speech import as_lines
from support.commands import PATIENCE_S, VIRGULE, environment, wait_until

SIGNED = "id=42&ns=GZ%2Fk==&signature=s3cr3t"


class Captions:
    def __init__(self, options, log):
        self._log = log
        with log.open("wb") as file:
            command = [*VIRGULE, "captions", *map(str, options)]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=file, env=environment())

    @property
    def log(self):
        return self._log.read_text()

    @property
    def address(self):
        return self.until(lambda: re.search(r"Live page: (\S+)\n", self.log), "the page")[1]

    def send(self, *updates):
        self.process.stdin.write(as_lines(updates).encode())
        self.process.stdin.flush()
        return self

    def until(self, condition, what):
        def check():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(check, what)

    def until_ended(self, condition, what):
        """Wait for what the process sent before it ended to have its effect."""
        assert self.process.poll() is not None
        return wait_until(condition, what)

    def get(self, path, **headers):
        """The status, headers and text of an answer from the web port."""
        try:
            request = urllib.request.Request(self.address + path, headers=headers)
            with urllib.request.urlopen(request, timeout=PATIENCE_S) as response:
                return response.status, response.headers, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.headers, error.read().decode()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("metrics")[2])
        samples = (sample for family in families for sample in family.samples)
        named = (sample for sample in samples if sample.name == f"virgule_captions_{name}")
        return next((sample.value for sample in named if labels.items() <= sample.labels.items()), None)

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE_S)

    def kill(self):
        self.process.kill()
        self.process.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()


class StandIn:
    """Takes a caption only if its `seq` is new, as Zoom and YouTube do.

    `script` says what to do with the first posts: answer with a status, `drop` the connection, `stall`
    without taking the caption, or take it and stall (`mute`).
    """

    def __init__(self, url_file, script, last_seq=0, answer=""):
        self.script, self.last_seq, self.answer = list(script), last_seq, answer
        self.posts, self.taken = [], []
        self.is_up = True
        self._closing = threading.Event()
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                is_asked_right = self.path == f"/closedcaption/seq?{SIGNED}" and stand_in.is_up
                self.reply(200 if is_asked_right else 404, str(stand_in.last_seq))

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                if status := stand_in._post(self.path, self.headers["Content-Type"], body):
                    self.reply(status, stand_in.answer)

            def reply(self, status, text):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.file = url_file
        url_file.write_text(f"http://127.0.0.1:{self._server.server_port}/closedcaption?{SIGNED}\r\n")

    @property
    def text(self):
        return " ".join(post.body.splitlines()[-1].replace("<br>", " ") for post in self.taken)

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _post(self, path, content_type, body):
        [seq] = map(int, parse_qs(urlsplit(path).query)["seq"])
        post = SimpleNamespace(path=path, content_type=content_type, body=body, seq=seq)
        self.posts.append(post)
        action = "stall" if not self.is_up else self.script.pop(0) if self.script else 200
        if action in (200, "mute") and seq > self.last_seq:
            self.last_seq = seq
            self.taken.append(post)
        if action in ("stall", "mute"):
            self._closing.wait()
        return action if isinstance(action, int) else None
