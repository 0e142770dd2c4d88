"""A running `virgule api`, and clients for it."""

import asyncio
import json
import re
import subprocess
import urllib.error
import urllib.request
from types import SimpleNamespace

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from support.commands import PATIENCE_S, VIRGULE, environment, wait_until


class Api:
    def __init__(self, log, *options, **popen):
        self._log = log
        with log.open("wb") as file:
            command = [*VIRGULE, "api", "--web-port", "0", *map(str, options)]
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=environment(), **popen)

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"Web service: (\S+)\n", self.log)

        self.address = wait_until(address, "the service")[1]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def ask(self, path, body=None, headers=None, context=None):
        """A GET, or with a body a POST."""
        data = body.encode() if isinstance(body, str) else body
        request = urllib.request.Request(self.address + path, data, headers or {})
        try:
            answer = urllib.request.urlopen(request, timeout=PATIENCE_S, context=context)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            text = answer.read().decode()
        return SimpleNamespace(status=answer.status, headers=answer.headers, text=text)

    def metric(self, name):
        families = text_string_to_metric_families(self.ask("metrics").text)
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def with_client(self, work):
        """Run an async function of an aiohttp session whose paths are the service's."""

        async def run():
            async with asyncio.timeout(PATIENCE_S), aiohttp.ClientSession(self.address) as client:
                return await work(client)

        return asyncio.run(run())

    def converse(self, query, messages, **options):
        """Send the messages, of which the last must close a stream, and return all that comes of them."""

        async def work(client):
            async with client.ws_connect(f"/v1/stream?{query}", **options) as socket:
                for message in messages:
                    await (socket.send_bytes if isinstance(message, bytes) else socket.send_json)(message)
                await socket.send_str("the end")  # its rejection comes after all else
                answers = []
                while (answer := json.loads(await socket.receive_str()))["offset"] < len(messages):
                    answers.append(answer)
                return answers

        return self.with_client(work)
