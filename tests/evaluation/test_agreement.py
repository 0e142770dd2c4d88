import pytest

from support.speech import prose, repunctuated


def test_the_kinds_of_disagreement_are_counted_either_way_round(figures):
    result = figures("agreement", "a", "b", a="a, b c, d. e. f?", b="a b, c. d. e f?")

    assert [
        (kind["marks"], kind["count"], kind["share"]) for kind in result["disagreements"] if kind["count"]
    ] == [
        (["none", "comma"], 2, 50),
        (["none", "period"], 1, 25),
        (["comma", "period"], 1, 25),
    ]


def test_the_words_around_most_disagreements_come_first(figures):
    first = "So, we left. So, we ran. So, they hid. So we slept, soundly."
    result = figures("agreement", "a", "b", a=first, b=first.replace(",", ""))

    tops = {side: rows[0] for side, rows in result["contexts"].items()}
    assert tops["before"] == {"words": "so", "count": 3, "of": 4, "rate": 75}
    assert (tops["after"]["words"], tops["across"]["words"], tops["across"]["of"]) == ("we", "so we", 3)


def test_three_versions_give_the_mean_of_each_pair(figures):
    text = prose(500)
    files = {
        name: " ".join(repunctuated(text, share)) for name, share in zip("abc", (0, 0.1, 0.3), strict=True)
    }

    result = figures("agreement", *"abc", **files)

    alone = [figures("agreement", *pair)["kappa"] for pair in ("ab", "ac", "bc")]
    assert [pair["kappa"] for pair in result["pairs"]] == alone
    assert result["kappa"] == pytest.approx(sum(alone) / 3, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "genres"), [((), ("news", "talk")), (("--genre", "read=*/1"), ("read", "other"))]
)
def test_genres_are_scored_apart(figures, options, genres):
    news, talk = prose(300), prose(200, 1)
    first = [{"id": "news/1", "text": " ".join(news)}, {"id": "talk/2", "text": " ".join(talk)}]
    second = [first[0], {"id": "talk/2", "text": " ".join(repunctuated(talk, 0.5))}]

    result = figures("agreement", "a", "b", *options, a=first, b=second)

    same, differing = (result["genres"][genre] for genre in genres)
    assert (same["words"], same["kappa"], differing["words"]) == (300, 1, 200)
    assert differing["kappa"] < result["kappa"] < 1


def test_the_speech_style_is_applied_to_every_version(figures):
    files = {"a": "We, uh, won the the cup.", "b": "We uh won the, the cup!"}
    assert figures("agreement", "a", "b", **files)["kappa"] < 0.5
    assert figures("agreement", "a", "b", "--style", "speech")["kappa"] == 1


def test_the_terminal_gets_tables(run):
    lines = run("agreement", "a", "b", a="So, we left. Why?", b="So we left. Why?").stdout.splitlines()
    assert lines[0].split() == [
        "Kappa",
        "Words",
        "Comma",
        "Period",
        "Question",
        "Overall",
        "Any",
        "or",
        "none",
        "F1",
    ]
    assert lines[1].split() == ["All", "4", "0.000", "1.000", "1.000", "0.667", "0.500", "80.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("a", "two or more files"), ("a b", "is of other speech"), ("a a --genre news", "NAME=PATTERN")],
)
def test_slips_get_one_line(run, arguments, message):
    done = run("agreement", *arguments.split(), a=" ".join(prose(200)), b=" ".join(prose(200, 1)))
    [line] = done.stderr.splitlines()
    assert (done.exit_code, message in line) == (1, True)
