"""`virgule api`, as its clients see it. Every answer is also held against the OpenAPI document."""

import asyncio
import gzip
import json
import lzma
import os
import re
import resource
import shutil
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode, urlsplit

import aiohttp
import jsonschema
import psutil
import pytest

from formats import dialects
from support.commands import PATIENCE_S, ROOT, error_line, json_lines, virgule, wait_until
from virgule import Reader, text_of
from virgule.archive.writing import SUFFIXES
from virgule.web.service import openapi

pytestmark = pytest.mark.slow

DOCUMENT = openapi()
MANUAL = (ROOT / "docs/web-service.md").read_text()
SENTENCE = "good evening the council has set aside two million pounds for the footy at mancity"
RECORDING = "".join(json.dumps(dialects.deepgram(phrase, True)) + "\n" for phrase in dialects.PHRASES)
LONG_TEXT = " ".join([SENTENCE] * 200_000).encode()
CLOSE = {"close": True}


def heard(text, **fields):
    return {"words": [{"word": word} for word in text.split()], **fields}


def shown(answers):
    return text_of([word for answer in answers for word in Reader().read(answer).committed])


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(value)


def resolved(part):
    return (
        DOCUMENT["components"][part["$ref"].split("/")[2]][part["$ref"].split("/")[3]]
        if "$ref" in part
        else part
    )


def ask(api, path, body=None, headers=None):
    answer, route = api.ask(path, body, headers), DOCUMENT["paths"]["/" + urlsplit(path).path]
    described = resolved(route["get" if body is None else "post"]["responses"][str(answer.status)])
    content = described["content"][answer.headers.get_content_type()]
    assert all(
        name in answer.headers for name, it in described.get("headers", {}).items() if it.get("required")
    )
    if "schema" in content:
        validate(json.loads(answer.text), content["schema"])
    for line in json_lines(answer.text) if "x-item" in content else ():
        validate(line, content["x-item"])
    return answer


def refusal(answer, status):
    assert answer.status == status, answer.text
    return json.loads(answer.text)["error"]


def converse(api, query, messages, **options):
    answers = api.converse(query, messages, **options)
    for answer in answers:
        validate(answer, DOCUMENT["paths"]["/v1/stream"]["get"]["x-message-out"])
    return answers


def begin_post(api, length, body=b""):
    """A connection on which a request has been sent, or only its start."""
    address = urlsplit(api.address)
    connection = socket.create_connection((address.hostname, address.port), PATIENCE_S)
    head = f"POST /v1/restore HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


@pytest.mark.parametrize(
    ("body", "query"),
    [
        (SENTENCE.encode(), {}),
        (SENTENCE.encode(), {"display": "news", "style": "basic", "preset": "live", "to": "updates"}),
        (gzip.compress(RECORDING.encode()), {"from": "deepgram", "to": "srt"}),
        ("où est la gare je ne sais pas".encode("utf-16"), {"language": "auto", "to": "json"}),
    ],
    ids=["text", "updates", "packed", "detected"],
)
def test_the_answer_is_what_the_command_prints(api, body, query):
    options = [f"--{key}={value}" for key, value in query.items()]
    done = virgule("punctuate", "--model", "fast", "--threads", 1, *options, stdin=body)

    assert done.stdout.strip()
    assert ask(api, f"v1/restore?{urlencode(query)}", body).text == done.stdout


def test_the_document_describes_every_output_choice_and_route(api):
    choices = json.loads(ask(api, "v1/choices").text)
    parameters = {
        it["name"]: it["schema"] for it in map(resolved, DOCUMENT["paths"]["/v1/restore"]["parameters"])
    }
    two = "".join(json.dumps(heard(SENTENCE, stream=name)) + "\n" for name in "ab")

    assert parameters.keys() == {*choices, "from"}
    assert all(schema["enum"] == choices[name] for name, schema in parameters.items() if "enum" in schema)
    assert {ask(api, f"v1/restore?to={to}", RECORDING).status for to in SUFFIXES} == {200}
    assert len(json_lines(ask(api, "v1/restore?to=json", two).text)) == 2
    assert {ask(api, path).status for path in ("healthz", "readyz", "metrics")} == {200}
    assert json.loads(ask(api, "openapi.json").text) == DOCUMENT
    assert "openapi.json" in refusal(api.ask("v2/restore"), 404)


@pytest.mark.parametrize(
    ("query", "body", "message"),
    [
        ("language=English", "hello", "'English' is not a language"),
        ("style=loud", "hello", "there is no style 'loud'; choose from: full, basic, speech"),
        ("to=pdf", "hello", "there is no output 'pdf'"),
        ("from=morse", "hello", "there is no format 'morse'"),
        ("lang=fr", "hello", "there is no query parameter 'lang'"),
        ("", b"RIFF\0\0\0\0WAVE\1\2", "not a text file"),
        ("", gzip.compress(SENTENCE.encode())[:-12], "damaged or cut short"),
        ("", RECORDING + "{oops}\n", "line 4: "),
        ("", RECORDING + "{oops}\n" * 4_000_000, "line 4: "),
    ],
    ids=range(9),
)
def test_bad_input_gets_the_commands_message(api, query, body, message):
    assert message in refusal(ask(api, f"v1/restore?{query}", body), 400)


def test_a_body_that_is_long_once_unpacked_gives_the_same_answer(api):
    padded = (SENTENCE + " " * 200_000).encode()

    answers = {
        ask(api, "v1/restore", body).text
        for body in (SENTENCE, padded, gzip.compress(padded), lzma.compress(padded))
    }

    assert [answer[:12] for answer in answers] == ["Good evening"]


def test_a_long_body_gives_the_same_answer_while_it_stands_aside_for_a_socket(api):
    body = f"{SENTENCE} " * 40 + " " * 200_000

    async def work(client):
        async with client.ws_connect("/v1/stream"):
            return await asyncio.to_thread(ask, api, "v1/restore", body)

    alone = ask(api, "v1/restore", body).text
    assert alone.startswith("Good evening")
    assert api.with_client(work).text == alone


def test_a_form_another_site_and_a_socket_that_cannot_be_served_are_refused(api):
    form, page = {"Content-Type": "multipart/form-data; boundary=x"}, {"Origin": "https://other.example"}

    assert "--data-binary" in refusal(ask(api, "v1/restore", "--x--", form), 400)
    assert "--allow-origin" in refusal(ask(api, "v1/restore", "hello", page), 403)
    assert "--allow-origin" in refusal(ask(api, "v1/stream", None, page), 403)
    assert "is a WebSocket" in refusal(ask(api, "v1/stream"), 400)
    for query in ("language=auto", "to=vtt", "from=ctm", "stream="):
        assert "is a WebSocket" not in refusal(ask(api, f"v1/stream?{query}"), 400)


@pytest.mark.parametrize("key", ["display", "glossary", "script", "model"])
def test_a_request_cannot_name_a_path(api, station, key):
    for name in ("private", "private.toml", "styles/news.toml", station / "teams.txt", ROOT / "models"):
        assert f"there is no {key} " in refusal(
            ask(api, f"v1/restore?{urlencode({key: name})}", "hello"), 400
        )


def test_the_query_overrides_a_streams_table_which_overrides_the_options(api):
    def marks(text):
        return [mark for mark in ("£2", "football", "ManCity") if mark in text]

    def live(query):
        return marks(shown(converse(api, query, [heard(SENTENCE), CLOSE])))

    assert live("") == []
    assert live("stream=sport") == ["football", "ManCity"]
    assert live("stream=sport&display=news") == ["£2", "ManCity"]
    assert live("stream=sport&display=&glossary=") == []
    assert marks(ask(api, "v1/restore?display=news-2&glossary=teams", SENTENCE).text) == [
        "football",
        "ManCity",
    ]


def test_a_script_of_the_settings_file_is_followed_when_it_is_chosen(api):
    def is_scripted(query):
        answers = converse(api, query, [heard(SENTENCE), CLOSE])
        return any(word.get("scripted") for answer in answers for word in answer["committed"])

    assert [is_scripted(query) for query in ("", "script=six", "stream=six", "stream=six&script=")] == [
        False,
        True,
        True,
        False,
    ]
    assert "pounds; for" in ask(api, "v1/restore?script=six", SENTENCE).text


def test_an_edited_glossary_reaches_an_open_socket_and_a_broken_one_does_not(api, station):
    async def work(client):
        async with client.ws_connect("/v1/stream?glossary=teams") as live:
            (station / "teams.txt").write_text("ManCity\nQPR\nMcSpurs\n")
            text = ""
            while "McSpurs" not in text:
                await live.send_json(heard("and then mcspurs scored", close=True))
                text = shown([await live.receive_json()])

    api.with_client(work)
    (station / "teams.txt").unlink()
    wait_until(lambda: "stays in use" in api.log, "the error")
    assert "McSpurs" in ask(api, "v1/restore?glossary=teams&style=basic", "and mcspurs scored").text


def test_a_warning_goes_to_the_sender_and_no_words_go_to_the_log(api):
    before = api.log
    french = (
        "bonsoir et bienvenue dans ce journal le gouvernement a annoncé une nouvelle réforme des retraites"
    )

    [warning] = json.loads(ask(api, "v1/restore", french).headers["Virgule-Warnings"])
    rejection, *_ = converse(api, "", [{"words": "confidential"}, heard("confidential"), CLOSE])
    ask(api, "v1/restore", '{"words": "confidential"}')
    with begin_post(api, "confidential") as malformed:
        assert b" 400 " in malformed.recv(100)

    assert warning.startswith("the text seems to be in 'fr'")
    assert rejection["offset"] == 0
    assert "confidential" in rejection["rejected"]
    assert api.log == before


def test_a_quiet_socket_is_flushed_and_one_that_drops_has_its_stream_closed(api):
    async def work(client):
        live = await client.ws_connect("/v1/stream")
        await live.send_json(heard("good evening", final=False))
        causes = [(await live.receive_json())["cause"] for _ in range(2)]
        return causes, await asyncio.to_thread(api.metric, "virgule_api_streams")

    assert api.with_client(work) == (["input", "idle"], 1)
    wait_until(
        lambda: api.metric("virgule_api_streams") == api.metric("virgule_api_sockets") == 0, "the close"
    )


def test_a_long_file_holds_up_nobody_and_is_dropped_with_its_client(api):
    with begin_post(api, len(LONG_TEXT), LONG_TEXT):
        wait_until(lambda: api.metric("virgule_api_requests") == 1, "the file")

        assert shown(converse(api, "", [heard(SENTENCE), CLOSE])).startswith("Good evening")
        assert ask(api, "v1/restore", SENTENCE).text.startswith("Good evening")
        assert api.metric("virgule_api_requests") == 1

    wait_until(lambda: api.metric("virgule_api_requests") == 0, "the client to be missed")
    wait_until(lambda: psutil.Process(api.process.pid).cpu_percent(2) < 3, "the work to stop")


def test_a_client_that_reads_nothing_holds_up_only_itself(api):
    async def work(client):
        deaf = await client.ws_connect("/v1/stream?language=ja")
        sent, word = 0, {"word": "a", "note": "x" * 900}
        try:
            while True:
                await asyncio.wait_for(deaf.send_json({"words": [word] * 100, "close": True}), 3)
                sent += 1
                assert sent < 2000, "the service takes input without bound"
        except TimeoutError:
            return await asyncio.to_thread(converse, api, "", [heard(SENTENCE), CLOSE])

    assert shown(api.with_client(work)).startswith("Good evening")


def test_past_its_limits_the_service_refuses_at_once_and_recovers(start):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))

    async def sockets(client):
        async with client.ws_connect("/v1/stream") as first, client.ws_connect("/v1/stream"):
            with pytest.raises(aiohttp.WSServerHandshakeError) as refused:
                await client.ws_connect("/v1/stream")
            for name in "abc":
                await first.send_json(heard("hello", stream=name))
            answers = [await first.receive_json() for _ in "abc"]
            return refused.value.status, refused.value.headers["Retry-After"], answers[-1]["rejected"]

    async def endless(client):
        async def chunks():
            while True:
                yield b"word " * 100_000

        return (await client.post("/v1/restore", data=chunks())).status

    bomb = gzip.compress(b"a " * (5 << 20)) * 400  # 4 GB
    with start("--max-streams", 2, "--max-requests", 2, "--max-body", 8, preexec_fn=cap_memory) as api:
        with begin_post(api, 1 << 40) as huge:
            assert huge.recv(12) == b"HTTP/1.1 413"
        assert "--max-body" in refusal(ask(api, "v1/restore", bomb), 413)
        assert api.with_client(endless) == 413
        with ExitStack() as stack:
            for _ in range(2):
                stack.enter_context(begin_post(api, 100))
            wait_until(lambda: api.metric("virgule_api_requests") == 2, "both requests")
            assert "--max-requests" in refusal(ask(api, "v1/restore", "hello"), 429)
        status, retry_after, reason = api.with_client(sockets)

        assert (status, retry_after) == (429, "1")
        assert "too many streams" in reason
        wait_until(lambda: api.metric("virgule_api_requests") == 0, "room")
        assert ask(api, "v1/restore", "hello").status == 200
        assert api.log.count("\n") == 1


def test_on_sigterm_streams_are_flushed_and_told_and_requests_in_hand_are_finished(start):
    async def work(client):
        async with client.ws_connect("/v1/stream") as live:
            await live.send_json(heard("good evening", final=False))
            await live.receive_json()
            await live.send_json(heard("good evening everyone", final=False))
            api.process.send_signal(signal.SIGTERM)
            return [message.json() async for message in live], live.close_code

    with start("--max-wait", 3600) as api, begin_post(api, 11, b"hello ") as slow:
        wait_until(lambda: api.metric("virgule_api_requests") == 1, "the request")
        updates, code = api.with_client(work)
        assert ask(api, "readyz").status == ask(api, "v1/restore", "hello").status == 503
        slow.sendall(b"there")

        assert re.search(rb"^HTTP/1.1 200 .*Hello,? there", slow.makefile("rb").read(), re.DOTALL)
        assert api.process.wait(PATIENCE_S) == 0
    assert re.fullmatch(r"Good evening,? everyone\.", shown(updates))
    assert (updates[-1]["closed"], code) == (True, aiohttp.WSCloseCode.GOING_AWAY)


def test_a_file_that_cannot_be_finished_does_not_keep_the_service_from_stopping(start):
    with start() as api, begin_post(api, len(LONG_TEXT), LONG_TEXT) as long:
        wait_until(lambda: api.metric("virgule_api_requests") == 1, "the file")
        api.process.send_signal(signal.SIGTERM)

        assert long.recv(12) == b"HTTP/1.1 503"
        assert api.process.wait(PATIENCE_S) == 0
        assert api.log.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--web-host", "0.0.0.0"], "--token-file"),
        (["--behind-proxy"], "--token-file"),
        (["--web-host", "0.0.0.0", "--token-file", "token"], "--behind-proxy"),
        (["--token-file", os.devnull], "openssl rand"),
        (["--web-cert", "token"], "PEM certificate"),
    ],
)
def test_the_service_will_not_start_exposed(token, options, remedy):
    assert remedy in error_line(virgule("api", "--web-port", 0, *options, cwd=token.parent))


def test_with_a_token_and_tls_only_its_bearers_are_served(start, token, tmp_path):
    pem, secret = tmp_path / "server.pem", token.read_text().strip()
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    trusting = ssl.create_default_context(cafile=pem)

    with start("--token-file", token, "--web-cert", pem) as api:
        for given, status in (
            ("", 401),
            ("Bearer é", 401),
            (f"Basic {secret}", 401),
            (f"Bearer {secret}", 200),
        ):
            headers = {"Authorization": given, "Host": "virgule.example.com"}
            assert api.ask("v1/restore", "hello", headers, trusting).status == status
        assert api.ask("healthz", context=trusting).status == 200
        assert converse(api, "", [heard("hello"), CLOSE], ssl=trusting, protocols=["bearer", secret])
        with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
            converse(api, "", [], ssl=trusting, protocols=["bearer", secret[:-1]])
        assert api.address.startswith("https://")
        assert api.log.count("\n") == 1


def run_example(api, program, text, **options):
    if not shutil.which(program[0]):
        pytest.skip(f"needs {program[0]} on PATH")
    text = text.replace("127.0.0.1:8000", urlsplit(api.address).netloc)
    done = subprocess.run([*program, text], capture_output=True, text=True, timeout=PATIENCE_S, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_manuals_curl_lines(api, tmp_path):
    (tmp_path / "talk.json").write_text(RECORDING)
    lines = re.findall(r"^curl .*", MANUAL + (ROOT / "README.md").read_text(), re.MULTILINE)

    text, captions, *others = (run_example(api, ["sh", "-c"], line, cwd=tmp_path) for line in lines)

    assert re.fullmatch(r"Is it raining\? Yes,? it is\.\n", text)
    assert captions == ask(api, "v1/restore?display=news&to=vtt", RECORDING).text
    assert all(other[0].isupper() for other in others)


def test_the_manuals_node_program(api):
    env = os.environ | {"NODE_PATH": f"{os.environ.get('NODE_PATH', '')}:/usr/share/nodejs"}
    if run_example(api, ["node", "-p"], "try { require('ws'); 1 } catch { 0 }", env=env) != "1\n":
        pytest.skip("needs Node's package ws: apt-get install node-ws")

    text = run_example(api, ["node", "-e"], re.search(r"```js\n(.*?)```", MANUAL, re.DOTALL)[1], env=env)

    assert re.fullmatch(r"Good evening. .he .ouncil has set aside £2 million\. ", text)
