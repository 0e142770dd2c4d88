import re

import pytest

from support.speech import bare, prose, repunctuated

pytestmark = pytest.mark.slow

MARKUP = "<script>document.title='x'</script>"
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def report(run, page, tmp_path):
    def report(*options, **files):
        done = run(
            "evaluate", "out", "--reference", "ref", "--html", "report.html", "--sweep", 0, *options, **files
        )
        assert done.exit_code == 0, done.stderr
        page.goto((tmp_path / "report.html").as_uri())
        return done

    return report


def column(page, number):
    return page.locator(f".transcript td:nth-child({number})")


def words_of(cells):
    return " ".join(cells.all_inner_texts()).split()


def marks_of(cells):
    return cells.locator("mark").evaluate_all(
        "all => all.map(it => [it.innerText, it.className, it.dataset.reference])"
    )


def test_the_report_stands_alone_and_shows_the_transcript_as_text(run, use_model, page, tmp_path):
    use_model()
    rest = " ".join(prose(150))
    ref = [{"id": NAME, "text": f'Good evening, Wales. Use a{MARKUP}b or X"onclick="y now. {rest}'}]
    out = [{"id": NAME, "text": f'Good evening wales. Use a{MARKUP}b or x"onclick="y um now. {rest}'}]
    options = ["--reference", "ref", "--baseline", "ref", "--html", "report.html", "--sweep", 60]
    assert run("evaluate", "out", *options, ref=ref, out=out).exit_code == 0

    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := (tmp_path / "report.html").as_uri())

    transcript = page.locator(".transcript").first
    assert (requests, complaints, page.title()) == ([address], [], "Evaluation of out")
    assert page.locator("script, [onclick], [onerror]").count() == 0
    assert NAME in transcript.locator("summary").inner_text()
    assert MARKUP in transcript.inner_text()
    assert marks_of(transcript) == [
        ["evening", "mark", ","],
        ["wales.", "case", "Wales"],
        ['x"onclick="y', "case", 'X"onclick="y'],
    ]
    assert transcript.locator(".word").all_inner_texts() == ["um"]
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True]
    assert page.locator(".matrix").first.locator("tbody td").count() == 12 * 12
    assert page.get_by_role("rowheader", name="--preset careful").count() == 1


def test_signs_and_tags_are_shown_as_written_and_are_no_marks(report, figures, page):
    text = "[music] Go on, then --> here <!-- and [laughs], so. « Oui » ♪"
    report(out=text, ref=text.replace("-->", ""))

    assert words_of(column(page, 1)) == text.split()
    assert marks_of(column(page, 1)) == []
    assert figures("evaluate", "out", "--reference", "out")["marks"]["comma"]["support"] == 2


def test_the_references_own_marks_are_quoted(report, page):
    report(
        ref="Look! It is this: rain; “snow” too! Is it so…", out="Look it is this rain snow too. Is it, so…"
    )

    assert marks_of(column(page, 1)) == [
        ["Look", "mark", "!"],
        ["it", "case", "It"],
        ["this", "mark", ":"],
        ["rain", "mark", "; “"],
        ["snow", "near", "”"],
        ["too.", "near", "!"],
        ["it,", "mark", "∅"],
    ]
    assert words_of(column(page, 2))[:4] == ["Look!", "It", "is", "this:"]


def test_an_inverted_mark_that_is_missing_or_out_of_place_is_marked(report, page):
    report("--language", "es", ref="Hola. ¿Qué tal? Y tú, ¿vienes?", out="Hola. Qué tal? ¿Y tú, vienes?")
    assert marks_of(column(page, 1)) == [
        ["Qué", "mark", "¿Qué"],
        ["¿Y", "mark", "Y"],
        ["vienes?", "mark", "¿vienes"],
    ]


@pytest.mark.parametrize(
    ("words", "baseline_errors", "claim", "evidence"),
    [
        (600, 0.31, "There is no clear difference", r"with a 95% interval of -[\d.]+ to \+"),
        (60, 0.9, "There is no clear difference", "too little speech"),
        (600, 0.9, r"\+[\d.]+ F1", r"with a 95% interval of \+"),
    ],
)
def test_a_gain_is_claimed_only_if_its_interval_excludes_0(
    report, page, words, baseline_errors, claim, evidence
):
    reference = prose(words)
    texts = {
        "ref": reference,
        "out": repunctuated(reference, 0.3),
        "old": repunctuated(reference, baseline_errors, 1),
    }

    done = report("--baseline", "old", **{name: " ".join(text) for name, text in texts.items()})

    assert re.fullmatch(claim, page.locator(".gain b").inner_text())
    assert re.search(evidence, verdict := page.locator(".gain").inner_text())
    assert done.stdout.splitlines()[-1] == verdict


@pytest.mark.parametrize("width", [390, 1280])
def test_the_two_transcripts_are_side_by_side_and_keep_level(report, page, width):
    reference = prose(600)
    chatty = repunctuated(reference, 0.5)
    for at in range(300, 0, -7):
        chatty.insert(at, "um")
    page.set_viewport_size({"width": width, "height": 720})
    report("--baseline", "old", ref=" ".join(reference), out=" ".join(reference), old=" ".join(chatty))

    assert words_of(column(page, 2)) == chatty
    assert column(page, 1).count() > 5
    for ours, theirs in zip(column(page, 1).all(), column(page, 2).all(), strict=True):
        left, right = ours.bounding_box(), theirs.bounding_box()
        assert left["y"] == right["y"]
        assert left["x"] + left["width"] <= right["x"] + 1 < right["x"] + right["width"] <= width
        assert bare(words_of(ours)) == [word for word in bare(words_of(theirs)) if word != "um"]


def test_half_a_programme_is_compared_on_its_own_words_and_the_rest_is_marked(report, page):
    reference = prose(600)
    whole = reference[:300] + repunctuated(reference[300:], 0.8)

    done = report(
        "--baseline", "whole", ref=" ".join(reference), whole=" ".join(whole), out=" ".join(whole[:300])
    )

    assert "+0.0 F1" in page.locator(".gain").inner_text()
    assert done.stderr == f"Warning: {page.locator('.warnings').inner_text()}\n"
    assert "out lacks words 301 to 600" in done.stderr
    of_half, of_whole = column(page, 1), column(page, 2)
    assert "301 to 600" in of_half.locator(".missing").inner_text()
    assert " ".join(of_whole.locator(".unshared").all_inner_texts()).split() == whole[300:]
    assert page.locator(".transcript mark").count() == 0


def test_long_file_names_leave_the_gain_in_view(run, page, tmp_path):
    text = prose(40)
    (tmp_path / "words").write_text(" ".join(bare(text)))
    names = [f"{'six_o_clock_bulletin_2026_03_01_' * 3}{take}.updates.jsonl" for take in ("new", "old")]
    for name, preset in zip(names, ["careful", "live"], strict=True):
        assert run("replay", "words", "--model", "fast", "--preset", preset, "-o", name).exit_code == 0
    options = ["--reference", "ref", "--baseline", names[1], "--html", "report.html", "--sweep", 0]
    assert run("evaluate", names[0], *options, ref=" ".join(text)).exit_code == 0

    page.set_viewport_size({"width": 390, "height": 720})
    page.goto((tmp_path / "report.html").as_uri())

    new, old, gain, interval = page.locator("thead").first.locator("th").all()[1:]
    assert re.fullmatch(r"new \(fast-[\d.]+, careful\)", new.inner_text())
    assert re.fullmatch(r"old \(fast-[\d.]+, live\)", old.inner_text())
    assert gain.inner_text() == "Gain"
    assert interval.evaluate("cell => cell.getBoundingClientRect().right") <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
