"""From audio to committed text, through a real streaming recogniser.

    pip install pocketsphinx
    flite -voice rms -t "Good evening. Here is the news." -o speech.wav
    python examples/pocketsphinx_live.py speech.wav

The recording must be 16 kHz, 16-bit mono. Committed words are printed as they come, and never taken back.
With --json before the file's name, it prints the recogniser's hypotheses instead, for `virgule stream`.
"""

import json
import re
import sys
import wave
from collections.abc import Iterator

from pocketsphinx import Decoder, Endpointer

from virgule import Hypothesis, Restorer, RunningText, Settings, Update, Word

RATE = 16_000
FRAME_S = 0.01
"""The unit of PocketSphinx's word times."""


def recognise(path: str) -> Iterator[Hypothesis]:
    """A partial for every 0.12 s of audio, and a final whenever the speaker pauses."""
    decoder, endpointer = Decoder(samprate=RATE, loglevel="ERROR"), Endpointer(sample_rate=RATE)
    is_speaking, began, time = False, 0.0, 0.0
    for count, frame in enumerate(frames(path, endpointer.frame_bytes), 1):
        time = round(count * endpointer.frame_length, 2)
        if speech := endpointer.process(frame):
            if not is_speaking:
                decoder.start_utt()
                is_speaking, began = True, endpointer.speech_start
            decoder.process_raw(speech)
        if is_speaking and not endpointer.in_speech:
            decoder.end_utt()
            is_speaking = False
            yield Hypothesis(words(decoder, began), time=time)
        elif count % 4 == 0:  # in silence this is a heartbeat, which tells Virgule of the pause
            yield Hypothesis(words(decoder, began) if is_speaking else [], final=False, time=time)


def frames(path: str, size: int) -> Iterator[bytes]:
    """The audio, and then a second of silence, which ends the last utterance."""
    with wave.open(path) as audio:
        if (audio.getframerate(), audio.getsampwidth(), audio.getnchannels()) != (RATE, 2, 1):
            sys.exit(
                f"{path} is not 16 kHz, 16-bit mono; convert it with: sox IN -r 16000 -b 16 -c 1 OUT.wav"
            )
        while frame := audio.readframes(size // 2):
            yield frame.ljust(size, b"\0")
    yield from [bytes(size)] * (2 * RATE // size)


def words(decoder: Decoder, began: float) -> list[Word]:
    """The best guess so far, less silences (`<sil>`), noises (`[NOISE]`) and variant numbers (`the(2)`)."""
    return [
        Word(
            re.sub(r"\(\d+\)$", "", segment.word),
            round(began + segment.start_frame * FRAME_S, 2),
            round(began + (segment.end_frame + 1) * FRAME_S, 2),
        )
        for segment in decoder.seg() or ()
        if segment.word[0] not in "<[("
    ]


def main(path: str) -> None:
    # PocketSphinx revises words several back, so let them wait longer than `live` would.
    session, text = Restorer().session(settings=Settings(preset="careful")), RunningText()

    def updates() -> Iterator[Update]:
        for hypothesis in recognise(path):
            yield from session.push(hypothesis)
        yield from session.close()

    for update in updates():
        print(text.add(update), end="", flush=True)
    print()


def print_json(path: str) -> None:
    for hypothesis in recognise(path):
        heard = [{"word": word.word, "start": word.start, "end": word.end} for word in hypothesis.words]
        print(json.dumps({"time": hypothesis.time, "final": hypothesis.final, "words": heard}), flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--json", path]:
            print_json(path)
        case [path]:
            main(path)
        case _:
            sys.exit(__doc__)
