"""Each recogniser's own quirks."""

import json

import pytest

from formats import dialects
from formats.dialects import PHRASES, WORDS
from formats.listening import decoded, heard, played, problems, read, said, spans
from support.commands import SAMPLES
from support.messages import timed
from virgule import Word
from virgule.errors import InputError
from virgule.formats.fields import warn_once
from virgule.formats.registry import claims, message_formats

HELLO, CAFE, BUSY = PHRASES


@pytest.mark.parametrize(
    "message",
    [
        {"partial": ""},
        {"text": ""},
        {"alternatives": [{"confidence": 1, "text": ""}]},
        {"Transcript": {"Results": []}},
        {"speechEventType": "END_OF_SINGLE_UTTERANCE"},
        {"results": [{"isFinal": True, "resultEndTime": "3s"}]},
        {"results": [{"audio_processed": 1.5}]},
        {"type": "Metadata", "request_id": "7"},
        {"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": 0.8},
        {"RecognitionStatus": "EndOfDictation", "Offset": 0, "Duration": 0},
        {"RecognitionStatus": 1},
        {"type": "Begin", "id": "7"},
        {"type": "SpeakerRevision", "revisions": [{"turn_order": 0, "words": [{"text": "good"}]}]},
        {"message": "RecognitionStarted", "id": "7"},
        {"message": "AudioAdded", "seq_no": 3},
        {"message": "AddTranscript", "metadata": {"end_time": 2}, "results": [{"type": "word"}]},
        {"message": "AddTranslation", "results": [{"content": "bonsoir"}]},
        {"text": "", "tokens": [], "timestamps": [], "segment": 0},
        {"type": "ConfigureSuccess", "request_id": "7"},
        {"type": "Warning", "code": "SLOW", "description": "send audio sooner"},
        {"type": "Warning", "warning_code": 1, "warning": "the session ends soon"},
        {"context": {"serviceTag": "7"}},
        {"message": "SpeakerStarted", "speaker_id": "S1", "time": 0},
        {"ts": 0, "audio_ts": 0, "payload": {"message": "AudioFormat"}},
        {"state": "listening"},
        {"warnings": ["Unknown arguments: x"]},
        {"speaker_labels": [{"from": 0.3, "to": 0.6, "speaker": 0, "final": False}]},
        {"uid": "7", "message": "SERVER_READY", "backend": "faster_whisper"},
        {"uid": "7", "status": "WAIT", "message": 2.5},
        {"uid": "7", "translated_segments": [{"start": "0", "end": "1", "text": "bonsoir"}]},
        {"type": "session.created", "event_id": "7", "session": {}},
        {"type": "response.output_audio_transcript.delta", "item_id": "7", "delta": "I am the assistant"},
        {"message_type": "session_started", "config": {}},
        {"message_type": "committed_transcript_entities", "text": "good", "entities": []},
        {"tokens": [], "finished": True},
        {"session_id": "7", "type": "speech_start", "data": {"time": 0, "channel": 0}},
        {"type": "connected", "id": "7"},
    ],
    ids=str,
)
def test_a_message_with_no_words_adds_none_and_restarts_no_clock(message):
    stream = played(decoded(dialects.deepgram(CAFE, True), message, dialects.deepgram(BUSY, True)))

    assert stream.spoken == dialects.text(CAFE + BUSY)
    assert {update.shift for update in stream.updates} == {0}


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("speechmatics", {"message": "Error", "type": "not_authorised", "reason": "Forbidden"}),
        ("deepgram", {"type": "Error", "description": "Forbidden"}),
        ("google", {"results": [], "error": "Forbidden"}),
        ("assemblyai", {"audio_url": "a.wav", "status": "error", "error": "Forbidden"}),
        ("assemblyai", {"type": "Error", "error_code": 3005, "error": "Forbidden"}),
        ("azure", {"RecognitionStatus": "Forbidden"}),
        ("whisperlive", {"uid": "7", "status": "ERROR", "message": "Forbidden"}),
        ("openai-realtime", {"type": "error", "error": {"message": "Forbidden"}}),
        ("elevenlabs", {"message_type": "auth_error", "error": "Forbidden"}),
        ("soniox", {"tokens": [], "error_code": 403, "error_message": "Forbidden"}),
        ("gladia", {"session_id": "7", "type": "audio_chunk", "error": {"message": "Forbidden"}}),
        (None, {"error": "Forbidden"}),
    ],
)
def test_a_recognisers_own_error_is_passed_on_under_its_name(format, message):
    with pytest.raises(InputError) as raised:
        decoded(message)
    assert str(raised.value) == f"{format}: the recogniser reports 'Forbidden'".removeprefix("None: ")


@pytest.mark.parametrize(
    "name",
    sorted(dialects.FILES.keys() - {"corpus", "ctm", "nlp", "srt", "vtt", "sbv", "tsv", "csv", "hypotheses"}),
)
def test_no_format_claims_anothers_messages(name):
    text = dialects.FILES[name]
    for message in [json.loads(text)] if name.endswith("job") else map(json.loads, text.splitlines()):
        claimants = {other for other, format in message_formats().items() if claims(format, message)}
        assert claimants == {name.split()[0]}


@pytest.mark.parametrize(
    "message",
    [
        {"segments": [{"from": 0, "to": 1, "text": "good"}]},
        {"type": "update", "segments": [{"start": 0, "end": 1, "text": "good"}]},
        {"segments": [{"start": 0, "end": 1, "text": "good", "is_final": False}]},
        {"chunks": [{"text": "good"}]},
        {"results": [{"text": "good"}]},
        {"results": [{"alternatives": [{"text": "good"}]}]},
        {"IsPartial": False, "Transcript": "good", "Items": []},
        {"message_type": "FinalTranscript", "text": "good", "words": [{"text": "good"}]},
        {"language": "en", "utterances": [{"text": "good"}]},
        {"transcript": "good", "final": True},
        {"heard": "good"},
    ],
    ids=str,
)
def test_an_unknown_format_is_refused_with_the_known_ones(message):
    with pytest.raises(InputError, match=r"in no format that Virgule knows.* amazon, .* whisperlive"):
        decoded(message)


def test_a_heartbeat_may_have_fields_of_its_senders_own():
    assert [hypothesis.time for hypothesis in decoded({"time": 3, "studio": {"id": 2}, "tags": ["a"]})] == [3]


@pytest.mark.parametrize(
    ("format", "first", "second"),
    [
        ("amazon", {"ChannelId": "ch_0"}, {"ChannelId": "ch_1"}),
        ("azure", {"Channel": 0}, {"Channel": 1}),
        ("deepgram", {"channel_index": [0, 2]}, {"channel_index": [1, 2]}),
        ("gladia", {"channel": 0}, {"channel": 1}),
        ("google", {"channelTag": 1}, {"channelTag": 2}),
        ("riva", {"channel_tag": 1}, {"channel_tag": 2}),
        ("speechmatics", {"channel": "channel_1"}, {"channel": "channel_2"}),
    ],
)
def test_channels_are_streams_with_clocks_of_their_own(format, first, second):
    message = dialects.LIVE[format]
    hypotheses = decoded(message(BUSY, True, **first), message(HELLO, True, **second))

    assert [(hypothesis.stream, hypothesis.time) for hypothesis in hypotheses] == [
        ("news", 5.3),
        ("news/2", 1.1),
    ]


@pytest.mark.parametrize("format", ["deepgram", "speechmatics"])
def test_a_final_that_stops_short_of_the_partial_is_no_restart(format):
    message = dialects.LIVE[format]
    stream = played(decoded(message(WORDS, False), message(HELLO, True), message(WORDS[2:], True)))

    assert stream.spoken == dialects.text(WORDS)
    assert {update.shift for update in stream.updates} == {0}


def test_vosk_prints_indented_json_and_may_time_its_partials_or_list_alternatives():
    final = dialects.vosk([Word("[unk]", 0.3, 0.6)], True)
    messages = [
        {"partial": "[unk]", "partial_result": final["result"]},
        {"alternatives": [final, {"text": "no"}]},
    ]

    hypotheses = read("\n".join(json.dumps(message, indent=2) for message in messages))

    assert [(hypothesis.final, spans(hypothesis.words)) for hypothesis in hypotheses] == [
        (False, [("[unk]", 0.3, 0.6)]),
        (True, [("[unk]", 0.3, 0.6)]),
    ]


def test_amazons_marks_join_their_word_and_leave_its_times():
    items = [
        {
            "Type": "pronunciation",
            "Content": "Hello",
            "StartTime": 0.3,
            "EndTime": 0.8,
            "Stable": True,
            "Speaker": "0",
        },
        {"Type": "punctuation", "Content": ".", "StartTime": 0.9, "EndTime": 0.9, "Stable": False},
        {"Content": "Wor"},
        {},
    ]
    result = {"IsPartial": True, "LanguageCode": "en-GB", "Alternatives": [{"Items": items}]}
    [hypothesis] = decoded({"TranscriptEvent": {"Transcript": {"Results": [result]}}})

    assert hypothesis.words == [Word("Hello.", 0.3, 0.8, speaker="0", stable=True), Word("Wor")]
    assert hypothesis.language == "en-GB"


def test_an_amazon_job_has_its_speakers_in_a_list_apart():
    items = [
        {
            "type": "pronunciation",
            "start_time": "0.3",
            "end_time": "0.8",
            "alternatives": [{"content": "Hi"}],
        },
        {"type": "punctuation", "alternatives": [{"content": ".", "confidence": "0.0"}]},
    ]
    labels = {"segments": [{"items": [{"start_time": "0.3", "speaker_label": "spk_1"}]}]}
    job = {"results": {"transcripts": [], "items": items, "speaker_labels": labels}}

    assert heard(decoded(job)) == [Word("Hi.", 0.3, 0.8, speaker="spk_1")]


def test_googles_interim_results_are_joined_after_its_final():
    interims = [
        {"stability": 0.9, "alternatives": [{"transcript": "the news"}]},
        {"alternatives": [{"transcript": " at"}]},
    ]
    hypotheses = decoded({"results": dialects.google(HELLO, True)["results"] + interims})

    assert [(hypothesis.final, said([hypothesis])) for hypothesis in hypotheses] == [
        (True, "good evening"),
        (False, "the news at"),
    ]


@pytest.mark.parametrize(
    "times",
    [
        {"endTime": "1.500s"},
        {"startOffset": "0s", "endOffset": "1.500s"},
        {"start_time": {}, "end_time": {"seconds": "1", "nanos": 500_000_000}},
        {"start_offset": 0.0, "end_offset": 1.5},
    ],
)
def test_googles_durations_are_read_in_every_spelling(times):
    result = {
        "is_final": True,
        "alternatives": [{"words": [{"word": "hi", "confidence": 0, "speakerTag": 0} | times]}],
    }
    assert heard(decoded({"results": [result]})) == [Word("hi", 0.0, 1.5)]


def test_googles_diarised_finals_repeat_everything_so_far():
    messages = [dialects.google(WORDS[:count], True) for count in (2, 6, 9)]
    assert [message.words for message in decoded(*messages)] == PHRASES


@pytest.mark.parametrize("transcript", ["", "is it busy"])
def test_a_diarised_google_job_ends_with_every_word_again(transcript):
    parts = [dialects.google(words, True)["results"][0]["alternatives"][0] for words in (*PHRASES, WORDS)]
    again = {"transcript": transcript, "words": [word | {"speakerTag": 2} for word in parts.pop()["words"]]}
    words = heard(decoded({"results": [{"alternatives": [part]} for part in (*parts, again)]}))

    assert spans(words) == spans(WORDS)
    assert {word.speaker for word in words} == {2}


def test_riva_leaves_out_zeros_and_may_send_a_mark_with_the_next_final():
    def final(*words):
        return {"results": [{"isFinal": True, "alternatives": [{"words": list(words)}]}]}

    hypotheses = decoded(
        final({"word": "ready", "endTime": 400, "confidence": -0.4}),
        final(
            {"word": "?", "startTime": 400, "endTime": 400}, {"word": "yes", "startTime": 500, "endTime": 900}
        ),
    )

    assert hypotheses[0].words == [Word("ready", 0, 0.4, confidence=-0.4, speaker=0)]
    assert played(hypotheses, keep_marks=True).text == "Ready? Yes."


def test_deepgrams_marks_are_replaced_unless_they_are_kept():
    message = dialects.deepgram(timed("hello there see example.org/a?b=1"), True)
    written = ["Hello!", "THERE,", "see", "example.org/a?b=1"]
    for item, word in zip(message["channel"]["alternatives"][0]["words"], written, strict=True):
        item["punctuated_word"] = word

    assert played(decoded(message)).text == "Hello there see example.org/a?b=1."
    assert played(decoded(message), keep_marks=True).text == "Hello! THERE, see example.org/a?b=1."


def test_a_flux_turn_is_final_only_at_its_end():
    events = ["StartOfTurn", "EagerEndOfTurn", "TurnResumed", "Update", "EndOfTurn"]
    turn = {"type": "TurnInfo", "turn_index": 0, "audio_window_end": 1.2, "words": [{"word": "Hi."}]}
    hypotheses = decoded(*(turn | {"event": event} for event in events))

    assert [hypothesis.final for hypothesis in hypotheses] == [False] * 4 + [True]
    assert played(hypotheses).spoken == "Hi."


def test_azures_display_form_takes_the_times_of_its_lexical_words():
    message = dialects.azure(timed("it costs twenty five dollars damn it"), True, SpeakerId="Guest-1")
    message["NBest"][0]["Display"] = "It costs $25, it."
    words = heard(decoded(message))

    assert spans(words) == [("It", 0, 0.3), ("costs", 0.3, 0.6), ("$25,", 0.6, 1.8), ("it.", 1.8, 2.1)]
    assert {word.speaker for word in words} == {"Guest-1"}


def test_an_azure_phrase_with_no_word_times_shares_its_own_out():
    message = {"RecognitionStatus": 0, "DisplayText": "Good news.", "Offset": 10**7, "Duration": 13 * 10**6}
    assert spans(heard(decoded(message))) == [("Good", 1.0, 1.6), ("news.", 1.6, 2.3)]


def test_an_assemblyai_turn_that_ends_twice_comes_out_once():
    spoken, formatted = timed("gate twenty five"), [Word("Gate", 0, 0.3), Word("25.", 0.3, 0.9)]
    hypotheses = decoded(
        dialects.assemblyai(spoken, False),
        dialects.assemblyai(spoken, True),
        dialects.assemblyai(formatted, True, turn_is_formatted=True),
        dialects.assemblyai(timed("Thanks.", 1), True, 1, turn_is_formatted=True),
    )

    assert [word.stable for word in hypotheses[0].words] == [True, True, None]
    assert played(hypotheses).spoken == "gate twenty five Thanks."


def test_speechmatics_marks_attach_as_they_say_and_entities_are_written_out():
    def result(content, start=None, end=None, **fields):
        alternatives = [{"content": content, "speaker": "UU"}]
        return {"type": "word", "start_time": start, "end_time": end, "alternatives": alternatives} | fields

    def mark(content, side):
        return result(content, 9, 9, type="punctuation", attaches_to=side)

    entity = result(
        "$5 million", 3, 5, type="entity", written_form=[result("$5", 3, 3.5), result("million", 4, 5)]
    )
    results = [mark("¿", "next"), result("well", 1, 2), mark("-", "both"), result("known", 2, 3), entity]
    words = heard(decoded({"message": "AddTranscript", "results": [*results, mark("?", "previous")]}))

    assert words == [Word("¿well-known", 1, 3), Word("$5", 3, 3.5), Word("million?", 4, 5)]


def test_sherpa_tokens_make_words_whatever_marks_their_start():
    tokens = ["▁GO", "OD", " ", "<0xC5>", "<0x81>", "AN", " DAY"]
    message = {"text": "GOOD ŁAN DAY", "tokens": tokens, "timestamps": list(range(7)), "start_time": 10}

    assert heard(decoded(message)) == [Word("GOOD", 10), Word("ŁAN", 13), Word("DAY", 16)]


def test_a_sherpa_segment_with_no_final_flag_ends_when_the_next_begins():
    messages = [dialects.sherpa_onnx(phrase, False, turn) for turn, phrase in enumerate(PHRASES)]
    assert played(decoded(*messages)).spoken == dialects.text(WORDS)


def test_an_endless_sherpa_segment_keeps_the_memory_small():
    words, memory = timed(" ".join(f"w{number}" for number in range(1200))), {}
    messages = [dialects.sherpa_onnx(words[:count], False) for count in range(40, 1201, 40)]

    assert played(decoded(*messages, memory=memory)).spoken == dialects.text(words)
    assert len(memory["formats"]["sherpa-onnx"]["open"]) <= 400


def test_a_whisper_piece_with_no_leading_space_continues_its_word():
    pieces = [" $1", ",200", ".50", " aujourd", "'hui."]
    words = [{"word": piece, "start": at, "end": at + 1} for at, piece in enumerate(pieces)]

    assert heard(decoded({"segments": [{"words": words}]})) == [
        Word("$1,200.50", 0, 3),
        Word("aujourd'hui.", 3, 5),
    ]


def test_whisperx_lists_its_words_twice_and_leaves_some_untimed():
    words = [{"word": "Gate", "start": 0.3, "end": 0.7, "score": 0.9}, {"word": "12."}]
    message = {"segments": [{"speaker": "S0", "words": words}], "word_segments": words}

    assert heard(decoded(message)) == [
        Word("Gate", 0.3, 0.7, confidence=0.9, speaker="S0"),
        Word("12.", speaker="S0"),
    ]


def test_nan_is_an_unknown_time_in_whispers_files_but_an_error_in_a_hypothesis():
    words = '"words": [{"word": "12.", "start": NaN}]'
    assert heard(read('{"segments": [{"avg_logprob": -Infinity, ' + words + "}]}")) == [Word("12.")]
    assert problems("{" + words + "}")[0][1].startswith("not valid JSON")


def test_whisper_without_word_times_shares_each_segments_out():
    message = {"segments": [{"start": 1, "end": 2.3, "text": " Good news.", "words": None}], "language": "pl"}
    hypotheses = decoded(message)

    assert spans(heard(hypotheses)) == [("Good", 1.0, 1.6), ("news.", 1.6, 2.3)]
    assert hypotheses[0].language == "pl"


def test_a_word_said_twice_in_no_time_is_not_taken_for_a_repeated_final():
    assert played(decoded({"segments": [dialects.whisper([Word("no", 1, 1)] * 2)]})).spoken == "no no"


@pytest.mark.parametrize("name", ["faster-whisper.jsonl", "transformers-whisper.json"])
def test_real_whisper_output_gives_the_words_of_its_own_text(name):
    content = (SAMPLES / "formats" / name).read_text()
    words = heard(read(content))

    assert dialects.text(words) == "".join(json.loads(line)["text"] for line in content.splitlines()).strip()
    assert any("-known" in word.word for word in words)
    assert all(word.start <= word.end for word in words)


def test_an_untimed_word_gets_the_time_that_its_segment_has_left():
    words = [{"word": "40"}, {"word": "boats", "start": 9.5, "end": 10}, {"word": "12"}, {"word": "15"}]
    message = {"segments": [dialects.whisper(HELLO), {"start": 9, "end": 11, "words": words}]}

    assert spans(heard(decoded(message))[2:]) == [
        ("40", 9, 9.5),
        ("boats", 9.5, 10),
        ("12", 10, 10.5),
        ("15", 10.5, 11),
    ]


def test_watson_gives_speakers_that_come_with_the_words_and_no_hesitation_marker():
    labels = [{"from": 0.0, "to": 0.3, "speaker": 0}, {"from": 0.6, "to": 0.9, "speaker": 2}]
    message = dialects.ibm_watson(timed("well %HESITATION no"), True, speaker_labels=labels)
    message["results"][0]["alternatives"][0]["word_confidence"] = [
        ["well", 1],
        ["%HESITATION", 1],
        ["no", 0.5],
    ]

    assert heard(decoded(message)) == [
        Word("well", 0, 0.3, confidence=1, speaker=0),
        Word("no", 0.6, 0.9, confidence=0.5, speaker=2),
    ]


@pytest.mark.parametrize(
    "fields", [("text", "start", "end", "completed"), ("text", "start", "end"), ("text",)]
)
def test_whisperlives_restated_segments_come_out_once(fields):
    said_in_turn = ["good evening", "no", "yes", "no", "good night"]

    def message(first, count, is_open):
        segments = [
            {"text": said_in_turn[at], "start": at, "end": at + 1, "completed": at < count - is_open}
            for at in range(first, count)
        ]
        return {"uid": "7", "segments": [{name: segment[name] for name in fields} for segment in segments]}

    steps = [
        (0, 1, True),
        (0, 2, True),
        (0, 1, False),
        (0, 3, True),
        (0, 3, False),
        (0, 4, True),
        (1, 5, True),
    ]
    hypotheses = decoded(
        {"uid": "7", "language": "pl", "language_prob": 1}, *(message(*step) for step in steps)
    )

    assert played(hypotheses, settle_words=5, settle_s=9).spoken == " ".join(said_in_turn)
    assert {hypothesis.language for hypothesis in hypotheses} == {"pl"}


def voice_segment(words, final):
    span = {"start_time": words[0].start, "end_time": words[-1].end}
    segment = {"speaker_id": "S1", "text": dialects.text(words), "metadata": span}
    return {
        "message": "AddSegment" if final else "AddPartialSegment",
        "segments": [segment],
        "metadata": span,
    }


@pytest.mark.parametrize("kinds", [(dialects.speechmatics, voice_segment), (voice_segment,)], ids=len)
def test_the_voice_sdks_words_come_out_once_as_results_or_as_segments(kinds):
    messages = [kind(phrase, final) for phrase in PHRASES for final in (False, True) for kind in kinds]
    finals = heard(hypothesis for hypothesis in decoded(*messages) if hypothesis.final)

    assert dialects.text(finals) == dialects.text(WORDS)
    assert (finals[0].start, finals[-1].end, finals[0].speaker) == (0.3, 5.3, None if kinds[1:] else "S1")


def test_a_speechmatics_v1_job_has_marks_among_its_words_and_speakers_apart():
    words = [{"name": name, "time": str(at), "duration": "0.5"} for at, name in enumerate(["Hi", ".", "Bye"])]
    job = {"job": {}, "speakers": [{"name": "F1", "time": "0"}, {"name": "M2", "time": "2"}], "words": words}

    assert heard(decoded(job)) == [Word("Hi.", 0, 0.5, speaker="F1"), Word("Bye", 2, 2.5, speaker="M2")]


def test_azures_fast_transcription_has_channels_speakers_and_languages():
    phrases = [
        {"channel": 1, "speaker": 2, "locale": "fr-FR", "offset": 1000, "duration": 500, "text": "Oui."},
        {"channel": 0, "offsetMilliseconds": 0, "durationMilliseconds": 400, "text": "Yes."},
    ]
    hypotheses = decoded({"combinedPhrases": [], "phrases": phrases})

    assert [(final.stream, final.language, *final.words) for final in hypotheses] == [
        ("news/2", "fr-FR", Word("Oui.", 1, 1.5, speaker=2)),
        ("news", None, Word("Yes.", 0, 0.4)),
    ]


def test_each_line_of_a_nemo_manifest_is_a_recording_of_what_was_predicted():
    lines = [{"audio_filepath": f"/a/{at}.wav", "text": "reference", "pred_text": "hi"} for at in range(70)]
    lines[1] |= {"offset": 10, "word": [{"word": "hi", "start_offset": 5, "start": 0.4, "end": 0.8}]}
    hypotheses = decoded(*lines)

    assert [final.stream for final in hypotheses if final.close] == [f"news/{at}" for at in range(70)]
    assert heard(hypotheses)[:3] == [Word("hi"), Word("hi", 10.4, 10.8), Word("hi")]


def openai_event(kind, item, **fields):
    topic = (
        "conversation.item.input_audio_transcription"
        if kind in ("delta", "segment", "completed", "failed")
        else "input_audio_buffer"
    )
    return {"type": f"{topic}.{kind}", "event_id": "7", "item_id": item} | fields


def test_openais_deltas_add_up_and_its_turns_come_out_in_the_order_spoken():
    hypotheses = decoded(
        openai_event("speech_started", "a", audio_start_ms=1000),
        openai_event("speech_stopped", "a", audio_end_ms=2300),
        openai_event("committed", "b"),
        *(openai_event("delta", "a", delta=piece) for piece in ("Good", " n", "ews")),
        openai_event("completed", "b", transcript="Thanks."),
        *[openai_event("completed", "a", transcript="Good news.")] * 2,
    )

    partials = [said([partial]) for partial in hypotheses if not partial.final]
    assert partials == ["Good", "Good n", "Good news", "Good news Thanks."]
    assert spans(heard(hypotheses[4:])) == [("Good", 1, 1.6), ("news.", 1.6, 2.3), ("Thanks.", None, None)]


@pytest.mark.parametrize("turns", [2, 20])
def test_an_openai_turn_that_never_completes_holds_up_no_others(turns):
    memory = {}
    completed = [openai_event("completed", str(at), transcript=f"w{at}") for at in range(turns)]
    hypotheses = decoded(openai_event("committed", "lost"), *completed, memory=memory)

    assert played(hypotheses).spoken == " ".join(f"w{at}" for at in range(turns))
    assert len(memory["formats"]["openai-realtime"]["open"]) <= 4


@pytest.mark.parametrize("is_timed", [False, True])
@pytest.mark.parametrize("is_announced", [False, True])
def test_an_elevenlabs_segment_comes_out_once_and_with_times_if_any_follow(is_timed, is_announced):
    messages = [
        {"message_type": "session_started", "config": {"include_timestamps": is_timed}}
    ] * is_announced
    phrases = [timed("yes"), timed("yes", 1), timed("thank you", 2)]
    for phrase in phrases:
        messages.append({"message_type": "committed_transcript", "text": dialects.text(phrase)})
        messages += [dialects.elevenlabs(phrase, True)] * is_timed
    words = [word.source for word in played(decoded(*messages)).words]

    assert dialects.text(words) == "yes yes thank you"
    assert [word.start for word in words] == ([0, 1, 2, 2.3] if is_timed else [None] * 4)


def test_a_soniox_word_may_run_over_messages_and_translations_are_left_out():
    def message(final, changing="", **fields):
        tokens = [{"text": text, "is_final": True} for text in final.split("|") if text]
        tokens += [{"text": text, "is_final": False} for text in changing.split("|") if text]
        translation = {"text": " bon", "is_final": True, "translation_status": "translation"}
        return {"tokens": [*tokens, translation], "total_audio_proc_ms": 0} | fields

    hypotheses = decoded(message("Good| ev", "e"), message("en", "ing| all"), message("ing|.", finished=True))

    assert [(hypothesis.final, said([hypothesis])) for hypothesis in hypotheses] == [
        (True, "Good"),
        (False, "eve"),
        (False, "evening all"),
        (True, "evening."),
    ]


@pytest.mark.parametrize("sent_live", [0, 3])
def test_gladias_closing_transcripts_count_only_if_nothing_was_sent_live(sent_live):
    live = [dialects.gladia(phrase, True) for phrase in PHRASES]
    whole = {"utterances": [message["data"]["utterance"] for message in live]}
    closing = [
        {"session_id": "7", "type": "post_transcript", "data": whole},
        {"session_id": "7", "type": "post_final_transcript", "data": {"transcription": whole}},
    ]
    assert spans(heard(decoded(*live[:sent_live], *closing))) == spans(WORDS)


def test_revais_marks_join_their_word_and_its_speakers_are_kept():
    elements = [{"type": "text", "value": "Hi", "ts": 1, "end_ts": 2}, {"type": "punct", "value": ","}]
    assert heard(decoded({"monologues": [{"speaker": 3, "elements": elements}]})) == [
        Word("Hi,", 1, 2, speaker=3)
    ]


def cpp_part(text, start, end, **fields):
    return {"offsets": {"from": start, "to": end}, "text": text} | fields


def test_whisper_cpps_tokens_time_the_words_of_its_text_even_if_they_cut_a_letter():
    pieces = [("[_BEG_]", 0, 0), (" \udcc5", 8000, 8200), ("\udcbale", 8200, 8900), (".", 8900, 9000)]
    segment = cpp_part(" źle.", 0, 9000, tokens=[cpp_part(*piece, p=0.5) for piece in pieces], speaker="1")
    content = json.dumps({"transcription": [segment]}, ensure_ascii=False).encode(errors="surrogateescape")

    assert heard(read(content)) == [Word("źle.", 8, 8.9, confidence=0.5, speaker="1")]


def test_whisper_cpps_segments_may_cut_a_letter_and_mark_a_turn():
    parts = [cpp_part(" \udcc5", 0, 100), cpp_part("\udcbale", 100, 500, speaker_turn_next=True)]
    message = {"transcription": [*parts, cpp_part(" tak", 600, 900, speaker="?")]}
    words = heard(read(json.dumps(message, ensure_ascii=False).encode(errors="surrogateescape")))

    assert [(word.word, word.speaker) for word in words] == [("źle", None), (">>", None), ("tak", None)]


def test_the_last_chunk_of_transformers_keeps_its_start_without_an_end():
    assert heard(decoded({"chunks": [{"text": " bye", "timestamp": [30, None]}]})) == [Word("bye", 30, 30.35)]


@pytest.mark.parametrize(
    "tokens", [["The", "fer", "ry", "'s", "late"], ["the", "fer@@", "ry@@", "'s", "late"]], ids=["bare", "@@"]
)
@pytest.mark.parametrize("times", [[1, 2, 3, 4, 5], "[1.00, 2.00, 3.00, 4.00, 5.00]"], ids=["list", "string"])
def test_sherpa_tokens_with_no_spaces_are_parted_as_the_text_is(tokens, times):
    words = heard(decoded({"text": "The ferry's late.", "tokens": tokens, "timestamps": times}))
    assert words == [Word("The", 1), Word("ferry's", 2), Word("late.", 5)]


def test_sherpas_text_stands_where_its_tokens_spell_a_number_out():
    tokens = [" gate", " twenty", " five", " now"]
    message = {"text": "gate 25 now", "tokens": tokens, "timestamps": [0, 1, 2, 3], "durations": [0.5] * 4}
    [final] = decoded(message | {"lang": "<|en|>"})

    assert (final.language, spans(final.words)) == ("en", [("gate", 0, 0.5), ("25", 1, 2.5), ("now", 3, 3.5)])


@pytest.mark.parametrize(
    ("message", "warning"),
    [
        ({"text": "hi", "tokens": [" h", "i"], "timestamps": [0.5]}, "times do not match its tokens"),
        ({"pred_text": "hi", "word": [{"word": "hi", "start_offset": 5}]}, "timed only in frames"),
        ({"pred_text_small": "high", "pred_text_large": "hi"}, "the last, 'pred_text_large', is read"),
        ({"transcription": [cpp_part(" hi", 9000, 9500, tokens=[cpp_part(" hi", 0, 500)])]}, "lie outside"),
        ({"words": [{"word": "hi", "start_ms": 300}]}, "times in 'start_ms' are not read"),
    ],
)
def test_what_cannot_be_placed_is_said_once_and_the_words_are_kept(caplog, message, warning):
    warn_once.cache_clear()

    assert said(decoded(message, message)) == "hi hi"
    assert [warning in line for line in caplog.messages] == [True]


@pytest.mark.parametrize(
    "message",
    [
        {"message": "AddTranscript", "metadata": {"transcript": "hi"}, "results": []},
        {"RecognitionStatus": "Success", "NBest": [{"Lexical": "hi"}]},
        {"results": {"transcripts": [{"transcript": "hi"}], "items": []}},
        {"audio_url": "a.wav", "status": "completed", "text": "hi", "words": []},
    ],
    ids=str,
)
def test_a_text_stands_in_for_a_list_of_words_that_is_empty(message):
    assert said(decoded(message)) == "hi"


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("speechmatics", {"message": "AddWords", "results": [{"content": "hi"}]}),
        ("azure", {"transcript": "hi"}),
        (None, {"type": "session.input_transcript.revised", "text": "hi"}),
    ],
)
def test_words_in_a_new_kind_of_message_are_not_passed_over(format, message):
    with pytest.raises(InputError, match="words, but"):
        decoded(message, format=format)


def test_the_parts_of_one_file_in_a_nemo_manifest_are_one_recording():
    parts = [("a", 0, "here is the"), ("a", 1.5, "news"), ("b", 0, "bye")]
    hypotheses = decoded(
        *(
            {"audio_filepath": name, "offset": at, "duration": 1, "pred_text_x": text}
            for name, at, text in parts
        )
    )

    assert [(final.stream, said([final]) or final.close) for final in hypotheses[2:]] == [
        ("news/a", "the"),
        ("news/a", "news"),
        ("news/a", True),
        ("news/b", "bye"),
    ]
    assert spans(hypotheses[3].words) == [("news", 1.5, 2.5)]


def test_gpt_lives_pieces_make_timed_words():
    pieces = [" Use the", " word ", "skill", ", get-", "well", "... now"]
    event = {"type": "session.input_transcript.delta"}
    events = [
        event | {"delta": text, "start_ms": 1000 * at, "end_ms": 1000 * at + 200}
        for at, text in enumerate(pieces)
    ]
    stream = played(decoded(*events, {"type": "session.output_transcript.delta", "delta": " Yes"}))

    assert stream.spoken == "Use the word skill, get-well... now"
    assert [word.source.start for word in stream.words[:4]] == [0, 0.1, 1, 2]


def test_an_openai_turn_that_failed_is_reported_and_holds_up_no_other(caplog):
    warn_once.cache_clear()
    hypotheses = decoded(
        openai_event("committed", "a"),
        openai_event("completed", "b", transcript="Thanks."),
        openai_event("failed", "a", error={"message": "Too short"}),
    )

    assert (hypotheses[-1].final, said(hypotheses[-1:])) == (True, "Thanks.")
    assert caplog.messages == ["'news': 'a' failed: the recogniser reports 'Too short'"]


@pytest.mark.parametrize("first_s", [0, 10], ids=["from the turn", "from the session"])
def test_openais_segments_give_times_and_speakers_and_its_completion_a_language(first_s):
    *_, final = decoded(
        openai_event("speech_started", "a", audio_start_ms=10_000),
        openai_event("segment", "a", text="ready", start=first_s + 0.5, end=first_s + 1, speaker="A"),
        openai_event("segment", "a", text="oui", start=first_s + 2, end=first_s + 3, speaker="B"),
        openai_event("completed", "a", transcript="Ready? Oui.", languages=[{"code": "fr"}]),
    )

    assert final.words == [Word("Ready?", 10.5, 11, speaker="A"), Word("Oui.", 12, 13, speaker="B")]
    assert final.language == "fr"


@pytest.mark.parametrize("order", [1, -1], ids=["twin last", "twin first"])
@pytest.mark.parametrize("config", [{"include_language_detection": True}, {}], ids=["announced", "not"])
def test_the_language_that_only_elevenlabs_twin_has_is_kept(config, order):
    twins = [
        {"message_type": "committed_transcript", "text": "bonsoir"},
        {"message_type": "committed_transcript_with_timestamps", "text": "bonsoir", "language_code": "fr"},
    ]
    started = {"message_type": "session_started", "config": {"include_timestamps": False} | config}
    stream = played(decoded(started, *twins[::order]))

    assert (stream.spoken, stream.updates[-1].language) == ("bonsoir", "fr")
