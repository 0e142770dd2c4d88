"""Making clean text look like what recognisers send."""

import json
from itertools import groupby, pairwise
from random import Random

import pytest
import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

from support.training import run, source, write_lines, write_recipe
from virgule.errors import ModelError
from virgule.text.labels import ABBREVIATION_DOT, Label, Opener
from virgule_training.augment.errors import ErrorModel, Lexicon, add_errors
from virgule_training.augment.numbers import spell_numbers
from virgule_training.augment.timing import Rhythm, retime
from virgule_training.augment.translation import back_translated
from virgule_training.data.archive import Archive
from virgule_training.data.document import Document
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus
from virgule_training.data.recognised import Edit
from virgule_training.fit.sampling import Sampler
from virgule_training.recipe import BackTranslation, ModelSettings, Source, load_recipe

MODEL = ModelSettings(encoder="any")
CPU = torch.device("cpu")
TRANSLATIONS = {
    "The train is here.": "El tren és aquí.",
    "El tren és aquí.": "The train has come.",
    "Is it late?": "Fa tard?",
    "Fa tard?": "Is it delayed?",
}


def sentences(count):
    return [LabelledWord(f"w{at}", Label("." * (at % 5 == 4))) for at in range(5 * count)]


def test_errors_insert_delete_and_substitute_but_keep_every_sentence_end():
    heard = add_errors(sentences(600), [LabelledWord("wrong")], 0.1, Random(0))
    wrong = [word for word in heard if word.written == "wrong"]
    assert len(wrong) == pytest.approx(200, rel=0.2)  # inserted or substituted
    assert 3000 - (len(heard) - len(wrong)) == pytest.approx(200, rel=0.2)  # deleted or substituted
    assert sum(word.label.ends_sentence for word in heard) == 600
    assert not any(word.cased for word in wrong)


@pytest.mark.parametrize(
    ("language", "number", "said"),
    [
        ("en", "2019", "twenty nineteen"),
        ("en", "4.5%", "four point five percent"),
        ("pl", "21", "dwadzieścia jeden"),
        ("fr", "80%", "quatre-vingts pour cent"),
        ("gl", "21", "21"),
        ("es", "21%", "veintiuno por ciento"),
        ("de", "1989", "neunzehnhundertneunundachtzig"),
        ("pt", "21", "vinte e um"),
        ("it", "21", "ventuno"),
        ("nl", "21%", "eenentwintig procent"),
    ],
)
def test_a_spelled_number_keeps_its_mark_and_its_time(language, number, said):
    words = spell_numbers([LabelledWord(number, Label("."), 1.0, 3.0)], language)
    assert "".join(word.written + str(word.label) for word in words) == f"{said}. "
    assert (words[0].start, words[-1].end) == (1.0, 3.0)


def test_a_spelled_ordinal_loses_its_dot_and_only_a_numbers_first_word_opens_a_question():
    [third] = spell_numbers([LabelledWord("3", Label(ABBREVIATION_DOT))], "de")
    assert (third.written, third.label) == ("dritte", Label())
    words = spell_numbers([LabelledWord("31", opener=Opener.QUESTION)], "es")
    assert [word.opener.written + word.written for word in words] == ["¿treinta", "y", "uno"]


def lexicon_of(text, language):
    return Lexicon([Corpus(Source(path="", language=language), [Document.from_text(text)], MODEL)], Random(0))


def test_a_recognisers_errors_come_again_at_its_rate_and_in_its_clusters():
    edits = [Edit("a", "a")] * 16 + [Edit("a", "b")] * 4
    words = [LabelledWord("maison", Label("." * (at % 5 == 4))) for at in range(400)]
    heard = ErrorModel(edits, "en").mishear(words, "fr", lexicon_of("maigre raison le", "fr"), Random(0))
    runs = [len(list(run)) for is_right, run in groupby(heard, lambda word: word.cased) if not is_right]
    assert (sum(runs), set(runs[1:-1])) == (80, {4})
    assert {word.written for word in heard if not word.cased} == {"maigre", "raison"}
    assert [word.label for word in heard] == [word.label for word in words]


def test_in_its_own_language_a_recogniser_makes_its_own_confusions_insertions_and_deletions():
    edits = [Edit("ship", "sheep"), Edit("", "uhuh"), Edit("the", "")]
    words = [LabelledWord("ship") for _ in range(31)]
    heard = ErrorModel(edits, "en").mishear(words, "en", lexicon_of("shop", "en"), Random(1))
    assert {word.written for word in heard} == {"sheep", "uhuh", "ship"}
    assert len(heard) == pytest.approx(31, abs=2)


def test_passages_are_found_near_each_sought_mark_but_not_near_a_time():
    marks = {1000: "?", 2000: "!»", 3000: ":", 4000: ":30"}
    text = " ".join(f"{at}{marks.get(at, '')}" for at in range(5000))
    corpus, random = Corpus(Source(path="", language="en"), [Document.from_text(text)], MODEL), Random(0)
    ends = [int(corpus.passage(random, 9, near="?!:")[-1].written) for _ in range(50)]
    assert {end - end % 10 for end in ends} == {1000, 2000, 3000}


def test_a_passage_gives_several_windows_and_questions_keep_their_share(tmp_path):
    text = " ".join(f"w{at}" + "?" * (at == 5000) for at in range(10_000))
    augment = {"windows_per_passage": 4, "questions": 0.2, "word_errors": 0}
    recipe = load_recipe(
        str(write_recipe(tmp_path / "r.toml", {"encoder": "any"}, [source("en")], augment=augment))
    )
    sampler, random = Sampler([Corpus(recipe.train[0], [Document.from_text(text)], MODEL)], recipe), Random(0)
    passages = [
        [int(excerpt.words[-1].written[1:]) for excerpt in sampler.draw(random, 24)] for _ in range(1000)
    ]
    ends = [end for passage in passages for end in passage]
    assert sum(5000 <= end < 5010 for end in ends) / len(ends) == pytest.approx(0.2, abs=0.02)
    assert {later - earlier for passage in passages for later, earlier in pairwise(passage)} == {12}


def test_untimed_text_is_lent_the_pauses_that_go_with_its_marks(corpora):
    counting = Source(path="counting.jsonl", language="en")
    words = sentences(4)
    Rhythm(Corpus(counting, Archive(corpora).read(counting), MODEL), Random(0)).lend(words, Random(0))
    assert [round(b.start - a.end, 2) for a, b in pairwise(words)] == ([0, 0, 0, 0, 0.8] * 4)[:-1]


def test_some_recognisers_show_a_pause_and_some_stretch_a_word_over_it():
    gaps = []
    for seed in range(200):
        first, second = LabelledWord("a", start=0.0, end=0.3), LabelledWord("b", start=1.1, end=1.4)
        retime([first, second], Random(seed))
        gaps.append(None if None in (first.end, second.start) else second.start - first.end > 0.2)
    assert gaps.count(True) > 100
    assert gaps.count(False) > 10
    assert gaps.count(None) > 5


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    """A real Marian model that has learned `TRANSLATIONS` by heart, and so serves both ways."""
    folder = tmp_path_factory.mktemp("marian")
    texts = [*TRANSLATIONS, *TRANSLATIONS.values()]
    with (folder / "pieces.spm").open("wb") as file:
        options = {"model_type": "word", "vocab_size": 40, "hard_vocab_limit": False, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=file, **options)
    pieces = ["</s>", "<unk>", *sorted({f"▁{word}" for text in texts for word in text.split()}), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: at for at, piece in enumerate(pieces)}))
    tokenizer = MarianTokenizer(*(str(folder / it) for it in ("pieces.spm", "pieces.spm", "vocab.json")))

    shape = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sides = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in shape.items()}
    ids = {"pad_token_id": len(pieces) - 1, "decoder_start_token_id": len(pieces) - 1, "eos_token_id": 0}
    torch.manual_seed(0)
    model = MarianMTModel(
        MarianConfig(vocab_size=len(pieces), d_model=32, dropout=0.0, init_std=0.3, **sides, **ids)
    )
    batch = tokenizer(
        [*TRANSLATIONS], text_target=[*TRANSLATIONS.values()], padding=True, return_tensors="pt"
    )
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(100):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def original():
    return Corpus(
        Source(path="", language="en", weight=3),
        [Document.from_text("The train is here. Is it late? " * 9)],
        MODEL,
    )


pytestmark = pytest.mark.filterwarnings("ignore:Recommended")


def test_back_translation_adds_paraphrases_and_makes_them_only_once(marian, tmp_path, monkeypatch):
    settings = BackTranslation(language="en", there=marian, back=marian, sentences=30, share=0.25)
    corpus = back_translated(settings, [original()], 0, tmp_path, CPU)
    text = " ".join(token for document in corpus.documents for token in document.tokens)
    assert text.count("The train has come.") + text.count("Is it delayed?") == 30
    assert "The train has come. Is it delayed?" in text
    assert corpus.source.weight == 1

    monkeypatch.delattr(MarianMTModel, "forward")
    assert back_translated(settings, [original()], 0, tmp_path, CPU).documents == corpus.documents


def test_a_recipe_trains_on_its_back_translations(marian, encoder, tmp_path, monkeypatch):
    write_lines(tmp_path / "en.jsonl", [{"text": "The train is here. Is it late? " * 9}])
    pair = {"language": "en", "there": marian, "back": marian, "sentences": 10, "share": 0.5}
    recipe = write_recipe(
        tmp_path / "r.toml", {"encoder": encoder}, [source("en")], 2, augment={"back_translation": [pair]}
    )
    seen, passage = set(), Corpus.passage

    def watched(*args, **named):
        words = passage(*args, **named)
        seen.update(word.written for word in words)
        return words

    monkeypatch.setattr(Corpus, "passage", watched)
    assert "**Back-translation:**" in (run(recipe, tmp_path) / "README.md").read_text()
    assert {"late", "delayed"} <= seen


def test_a_translator_must_be_a_marian_model(encoder, tmp_path):
    for name, problem in ((encoder, "is a xlm-roberta model"), (tmp_path, "cannot load the Marian model")):
        settings = BackTranslation(language="en", there=str(name), back=str(name))
        with pytest.raises(ModelError, match=problem):
            back_translated(settings, [original()], 0, tmp_path, CPU)
