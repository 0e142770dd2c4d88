"""One piece of speech, as each recogniser would send it and as each kind of file would hold it."""

import json

from virgule import Word

PHRASES = [
    [Word("good", 0.3, 0.6), Word("evening", 0.6, 1.1)],
    [Word("the", 2.0, 2.1), Word("café", 2.1, 2.6), Word("reopens", 2.6, 3.2), Word("today", 3.2, 3.7)],
    [Word("is", 4.5, 4.7), Word("it", 4.7, 4.8), Word("busy", 4.8, 5.3)],
]
WORDS = [word for phrase in PHRASES for word in phrase]


def ms(seconds):
    return round(1000 * seconds)


def ticks(seconds):
    return round(10_000_000 * seconds)


def text(words):
    return " ".join(word.word for word in words)


def hypotheses(words, final, turn=0):
    return {
        "words": [{"word": word.word, "start": word.start, "end": word.end} for word in words],
        "final": final,
    }


def vosk(words, final, turn=0):
    items = [{"conf": 1.0, "end": word.end, "start": word.start, "word": word.word} for word in words]
    return {"result": items, "text": text(words)} if final else {"partial": text(words)}


def amazon(words, final, turn=0, **fields):
    items = [
        {"Type": "pronunciation", "Content": word.word, "StartTime": word.start, "EndTime": word.end}
        for word in words
    ]
    result = {"ResultId": f"{turn}{final}", "IsPartial": not final, "EndTime": words[-1].end} | fields
    return {
        "Transcript": {"Results": [result | {"Alternatives": [{"Transcript": text(words), "Items": items}]}]}
    }


def google(words, final, turn=0, **fields):
    items = [
        {"word": word.word, "startTime": f"{word.start:.3f}s", "endTime": f"{word.end:.3f}s"}
        for word in words
    ]
    result = {"resultEndTime": f"{words[-1].end}s", "alternatives": [{"transcript": text(words)}]} | fields
    if final:
        result["alternatives"][0]["words"] = items
    return {"results": [result | ({"isFinal": True} if final else {"stability": 0.9})]}


def riva(words, final, turn=0, **fields):
    items = [{"word": word.word, "start_time": ms(word.start), "end_time": ms(word.end)} for word in words]
    alternative = {"transcript": text(words), "words": items if final else []}
    return {
        "results": [
            {"is_final": final, "audio_processed": words[-1].end, "alternatives": [alternative]} | fields
        ]
    }


def deepgram(words, final, turn=0, **fields):
    alternative = {"transcript": text(words), "words": hypotheses(words, final)["words"]}
    span = {"start": words[0].start, "duration": words[-1].end - words[0].start}
    return {"type": "Results", "is_final": final, "channel": {"alternatives": [alternative]}} | span | fields


def azure(words, final, turn=0, **fields):
    span = {"Offset": ticks(words[0].start), "Duration": ticks(words[-1].end - words[0].start)} | fields
    items = [
        {"Word": word.word, "Offset": ticks(word.start), "Duration": ticks(word.end - word.start)}
        for word in words
    ]
    best = {"Lexical": text(words), "Display": text(words), "Words": items}
    return span | ({"RecognitionStatus": "Success", "NBest": [best]} if final else {"Text": text(words)})


def assemblyai(words, final, turn=0, **fields):
    items = [
        {
            "text": word.word,
            "start": ms(word.start),
            "end": ms(word.end),
            "word_is_final": final or word != words[-1],
        }
        for word in words
    ]
    state = {"turn_order": turn, "end_of_turn": final, "turn_is_formatted": False}
    return (
        {"type": "Turn", "transcript": text(words if final else words[:-1]), "words": items} | state | fields
    )


def speechmatics(words, final, turn=0, **fields):
    results = [
        {
            "type": "word",
            "start_time": word.start,
            "end_time": word.end,
            "alternatives": [{"content": word.word}],
        }
        for word in words
    ]
    kind = "AddTranscript" if final else "AddPartialTranscript"
    return {"message": kind, "metadata": {"end_time": words[-1].end}, "results": results} | fields


def sherpa_onnx(words, final, turn=0):
    pieces = [
        (piece, round(word.start - words[0].start + lag, 2))
        for word in words
        for piece, lag in ((f" {word.word[:3]}", 0), (word.word[3:], 0.08))
        if piece
    ]
    tokens, times = map(list, zip(*pieces, strict=True))
    segment = {"segment": turn, "start_time": words[0].start, "is_final": final, "words": []}
    return {"text": "".join(tokens), "tokens": tokens, "timestamps": times} | segment


def whisper(words, final=True, turn=0):
    items = [
        {"word": f" {word.word}", "start": word.start, "end": word.end, "probability": 0.9} for word in words
    ]
    return {
        "id": turn,
        "start": words[0].start,
        "end": words[-1].end,
        "text": f" {text(words)}",
        "words": items,
    }


def ibm_watson(words, final, turn=0, **fields):
    timestamps = [[word.word, word.start, word.end] for word in words]
    alternative = {"transcript": f"{text(words)} ", "timestamps": timestamps}
    return {"result_index": turn, "results": [{"final": final, "alternatives": [alternative]}]} | fields


def whisperlive(words, final, turn=0):
    segment = whisper(words) | {"start": f"{words[0].start:.3f}", "completed": final}
    return {"uid": "7", "segments": [segment]}


def elevenlabs(words, final, turn=0):
    if not final:
        return {"message_type": "partial_transcript", "text": text(words)}
    items = [
        item
        for word in words
        for item in (
            {"text": word.word, "start": word.start, "end": word.end, "type": "word", "logprob": -0.1},
            {"text": " ", "start": word.end, "end": word.end, "type": "spacing", "logprob": 0},
        )
    ]
    return {"message_type": "committed_transcript_with_timestamps", "text": text(words), "words": items[:-1]}


def soniox(words, final, turn=0):
    tokens = [
        {"text": piece, "start_ms": ms(word.start) + lag, "end_ms": ms(word.end), "is_final": final}
        for word in words
        for piece, lag in ((f" {word.word[:3]}", 0), (word.word[3:], 80))
        if piece
    ]
    ending = [{"text": "<end>", "is_final": True}] if final else []
    return {"tokens": tokens + ending, "total_audio_proc_ms": ms(words[-1].end)}


def gladia(words, final, turn=0, **fields):
    data = {"id": str(turn), "is_final": final, "utterance": whisper(words) | {"channel": 0} | fields}
    return {"session_id": "7", "type": "transcript", "data": data}


def revai(words, final, turn=0):
    if not final:
        elements = [{"type": "text", "value": word.word} for word in words]
    else:
        elements = [
            element
            for word in words
            for element in (
                {"type": "text", "value": word.word, "ts": word.start, "end_ts": word.end},
                {"type": "punct", "value": " "},
            )
        ]
    return {"type": "final" if final else "partial", "end_ts": words[-1].end, "elements": elements}


LIVE = {
    hypothesis.__name__.replace("_", "-"): hypothesis
    for hypothesis in (
        hypotheses,
        vosk,
        amazon,
        google,
        riva,
        deepgram,
        azure,
        assemblyai,
        speechmatics,
        sherpa_onnx,
        whisper,
        ibm_watson,
        whisperlive,
        elevenlabs,
        soniox,
        gladia,
        revai,
    )
}


def session(format, phrases=PHRASES):
    """Growing partials, whose last word is at first misheard, and then each phrase's final."""
    messages = []
    for turn, phrase in enumerate(phrases):
        for count in range(0 if format == "whisper" else len(phrase)):
            misheard = Word("um", phrase[count].start, phrase[count].end)
            messages.append(LIVE[format]([*phrase[:count], misheard], False, turn))
        messages.append(LIVE[format](phrase, True, turn))
    return messages


def json_lines(messages):
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)


def ctm(words=WORDS, recording="news", channel="A"):
    return "".join(
        f"{recording} {channel} {word.start:.2f} {word.end - word.start:.2f} {word.word}\n" for word in words
    )


def _cues(mark):
    stamps = ((f"00:00:{time:06.3f}".replace(".", mark) for time in (word.start, word.end)) for word in WORDS)
    return [f"{' --> '.join(times)}\n{word.word}\n" for times, word in zip(stamps, WORDS, strict=True)]


def _batch_jobs():
    rows = hypotheses(WORDS, True)["words"]
    amazon_items = [
        {"start_time": str(word.start), "end_time": str(word.end), "alternatives": [{"content": word.word}]}
        for word in WORDS
    ]
    azure_words = [
        {
            "word": word.word,
            "offsetInTicks": ticks(word.start),
            "durationInTicks": ticks(word.end - word.start),
        }
        for word in WORDS
    ]
    google_results = [
        {"alternatives": google(phrase, True)["results"][0]["alternatives"]} for phrase in PHRASES
    ]
    cpp = [
        {"text": f" {word.word}", "offsets": {"from": ms(word.start), "to": ms(word.end)}} for word in WORDS
    ]
    fast = [
        {
            "text": word.word,
            "offsetMilliseconds": ms(word.start),
            "durationMilliseconds": ms(word.end - word.start),
        }
        for word in WORDS
    ]
    named = [
        {"name": word.word, "time": str(word.start), "duration": f"{word.end - word.start:.2f}"}
        for word in WORDS
    ]
    frames = [row | {"start_offset": at, "end_offset": at + 1} for at, row in enumerate(rows)]
    diarised = [{"word": word.word, "start_time": word.start, "end_time": word.end} for word in WORDS]
    pieces = [
        {"text": token["text"], "start": token["start_ms"] / 1000, "end": token["end_ms"] / 1000}
        for token in soniox(WORDS, False)["tokens"]
    ]
    scribed = {"language_code": "eng", "language_probability": 1, "text": text(WORDS)}
    utterances = [gladia(phrase, True)["data"]["utterance"] for phrase in PHRASES]
    return {
        "azure (fast)": {"combinedPhrases": [], "phrases": [{"text": text(WORDS), "words": fast}]},
        "elevenlabs": scribed | {"words": elevenlabs(WORDS, True)["words"]},
        "gladia": {"id": "7", "status": "done", "result": {"transcription": {"utterances": utterances}}},
        "ibm-watson": {"id": "7", "results": [ibm_watson(phrase, True) for phrase in PHRASES]},
        "nemo": {"text": text(WORDS), "timestamp": {"word": frames}},
        "nemo (diarised)": {"transcription": text(WORDS), "speaker_count": 1, "words": diarised},
        "nemo (parakeet-mlx)": {"text": text(WORDS), "sentences": [{"tokens": pieces}]},
        "revai": {"monologues": [{"elements": revai(phrase, True)["elements"]} for phrase in PHRASES]},
        "soniox": {"id": "7", "text": text(WORDS), "tokens": soniox(WORDS, True)["tokens"][:-1]},
        "speechmatics (v1)": {"format": "1.0", "job": {"lang": "en"}, "words": named},
        "amazon": {"jobName": "news", "results": {"transcripts": [], "items": amazon_items}},
        "assemblyai": {"id": "7", "status": "completed", "words": assemblyai(WORDS, True)["words"]},
        "azure": {"recognizedPhrases": [{"nBest": [{"display": text(WORDS), "words": azure_words}]}]},
        "deepgram": {"metadata": {}, "results": {"channels": [{"alternatives": [{"words": rows}]}]}},
        "google": {"done": True, "response": {"results": google_results}},
        "speechmatics": {"format": "2.9", "job": {}, "results": speechmatics(WORDS, True)["results"]},
        "whisper": {
            "text": text(WORDS),
            "segments": [whisper(phrase) for phrase in PHRASES],
            "language": "en",
        },
        "whisper (API)": {"text": text(WORDS), "words": rows, "duration": 5.3, "language": "english"},
        "whisper (cpp)": {"result": {"language": "en"}, "transcription": cpp},
    }


FILES = (
    {format: json_lines(session(format)) for format in LIVE}
    | {f"{name} job": json.dumps(job, indent=2, ensure_ascii=False) for name, job in _batch_jobs().items()}
    | {
        "corpus": json_lines([{"id": "news", "words": hypotheses(WORDS, True)["words"]}]),
        "ctm": ctm(),
        "nlp": "token|speaker|ts|endTs|punctuation|case|tags\n"
        + "".join(f"{word.word}||{word.start}|{word.end}|||\n" for word in WORDS),
        "srt": "\n".join(f"{number}\n{cue}" for number, cue in enumerate(_cues(","), 1)),
        "sbv": "\n".join(cue.replace(" --> ", ",") for cue in _cues(".")),
        "tsv": "start\tend\ttext\n"
        + "".join(f"{ms(word.start)}\t{ms(word.end)}\t{word.word}\n" for word in WORDS),
        "csv": "start,end,text\n"
        + "".join(f'{ms(word.start)},{ms(word.end)}," {word.word}"\n' for word in WORDS),
        "vtt": "\n".join(["WEBVTT\n", *_cues(".")]),
    }
)
"""A file's content, under a name whose first word is its format."""
