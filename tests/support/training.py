"""Toy corpora and encoders, small enough to be learned in seconds."""

import json
import string
import sys
from pathlib import Path
from random import Random

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from support.commands import SAMPLES
from virgule import Restorer, Settings
from virgule_training.data.archive import Archive
from virgule_training.data.labelling import LabelledWord
from virgule_training.data.mixture import Corpus
from virgule_training.fit.batches import predict, stack
from virgule_training.fit.examples import make_example
from virgule_training.fit.sampling import Excerpt
from virgule_training.network.start import start_student
from virgule_training.recipe import load_recipe
from virgule_training.run import run_recipe

VIRGULE_TRAIN = Path(sys.executable).with_name("virgule-train")
FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert")
SAMPLE_BUNDLE = SAMPLES / "training" / "bundle-1"
SAMPLE_RUN = SAMPLES / "training" / "checkpoint-1"
SAMPLE_RECIPE = SAMPLES / "training" / "recipe-1.toml"

SENTENCES = {
    "en": [
        "The {} is in London.",
        "Is the {} ready?",
        "Well, the {} went to the BBC.",
        "Anna has an iPhone and a {}.",
    ],
    "fr": [
        "Le {} est à Paris.",
        "Où est le {} ?",
        "Elle dit : « Bonjour le {} ».",
        "Alors, le {} va à l'ONU.",
    ],
    "pl": ["Ten {} jest w Krakowie.", "Czy to {}?", "Wiem, że {} czeka.", "Oto „nowy {}” dla nas."],
    "uk": ["Це {} у Києві.", "Де наш {}?", "Так, {} чекає."],
}
NOUNS = {
    "en": ["train", "minister", "report", "doctor"],
    "fr": ["train", "ministre", "rapport", "docteur"],
    "pl": ["pociąg", "minister", "raport", "lekarz"],
    "uk": ["потяг", "міністр", "звіт", "лікар"],
}
SPANISH = ["Ya va {}.", "¿Es {}?", "Oye, ¿y {}?"], ["Ana", "Eva"]
"""Sentences and nouns that the toy tokenizers were not made from, and so spell letter by letter."""
COUNTING = ["one", "two", "three", "four"]


def toy_text(language, sentences, random):
    return " ".join(
        random.choice(SENTENCES[language]).format(random.choice(NOUNS[language])) for _ in range(sentences)
    )


def counting_words(random):
    """Words in no order, so that only the pause after one tells whether it ends a sentence."""
    words, clock, starts = [], 0.0, True
    for _ in range(24):
        word, ends = random.choice(COUNTING), random.random() < 0.25
        written = (word.capitalize() if starts else word) + "." * ends
        words.append({"word": written, "start": round(clock, 2), "end": round(clock + 0.3, 2)})
        clock, starts = clock + (1.1 if ends else 0.3), ends
    return words


def write_corpora(folder):
    """`en.jsonl` and so on, and the timed `counting.jsonl`."""
    random = Random(0)
    for language in SENTENCES:
        write_lines(
            folder / f"{language}.jsonl", [{"text": toy_text(language, 5, random)} for _ in range(60)]
        )
    write_lines(folder / "counting.jsonl", [{"words": counting_words(random)} for _ in range(60)])
    sentences, nouns = SPANISH
    texts = (
        " ".join(random.choice(sentences).format(random.choice(nouns)) for _ in range(5)) for _ in range(60)
    )
    write_lines(folder / "es.jsonl", [{"text": text} for text in texts])
    return folder


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_encoder(folder, family, width=32):
    """An untrained encoder with the family's own kind of tokenizer, saved as on the hub."""
    tokenizer = _tokenizer(family)
    start, pad, unknown = map(tokenizer.id_to_token, range(3))
    shape = {"vocab_size": tokenizer.get_vocab_size(), "max_position_embeddings": 66, "pad_token_id": 1}
    if family == "distilbert":
        shape |= {"dim": width, "n_layers": 2, "n_heads": 2, "hidden_dim": 2 * width}
    else:
        shape |= {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2}
        shape |= {"intermediate_size": 2 * width, "type_vocab_size": 2 if family == "bert" else 1}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, initializer_range=0.1, **shape)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, cls_token=start, pad_token=pad, unk_token=unknown
    ).save_pretrained(folder)
    return folder


def _tokenizer(family):
    text = " ".join(
        it for table in (SENTENCES, NOUNS) for listing in table.values() for it in listing
    ).lower()
    words = sorted({word.strip(".,?:«»„”{}") for word in text.split()} - {""} | set(COUNTING))
    words += [f"unused{letter}" for letter in string.ascii_lowercase]
    letters = sorted(set("".join(words) + string.digits))
    if family == "roberta":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            special_tokens=["<s>", "<pad>", "<unk>"], initial_alphabet=alphabet, show_progress=False
        )
        tokenizer.train_from_iterator([f" {word}" for word in words], trainer)
    elif family == "xlm-roberta":
        pieces = ["<s>", "<pad>", "<unk>", "▁", *letters, *(f"▁{word}" for word in words)]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        pieces = dict.fromkeys(["[CLS]", "[PAD]", "[UNK]", *letters, *(f"##{it}" for it in letters), *words])
        tokenizer = Tokenizer(models.WordPiece({piece: at for at, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def source(name, language=None, **keys):
    return {"path": f"{name}.jsonl", "language": language or name, **keys}


def write_recipe(path, model, train, steps=1, training=None, **keys):
    budget = {"steps": steps, "batch_tokens": 256, "window_tokens": [16, 24], "dev_windows": 40}
    rates = {"learning_rate": 5e-3, "head_learning_rate": 1e-2}
    recipe = {"format_version": 1, "name": "toy", "model": model, "train": train}
    recipe |= {"training": budget | rates | (training or {})} | keys
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in recipe.items()), encoding="utf-8")
    return path


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def run(recipe, corpora, work=None, *, export_only=False, device="cpu"):
    """What `virgule-train` does, without the seconds that a new process takes to import PyTorch."""
    work = work or recipe.with_suffix("")
    return run_recipe(str(recipe), corpora, work, None, device=device, threads=1, export_only=export_only)


def prepare(path, corpora):
    """A recipe, its train sources, and its student at step 0."""
    recipe = load_recipe(str(path))
    sources = [Corpus(it, Archive(corpora).read(it), recipe.model) for it in recipe.train]
    return recipe, sources, start_student(recipe, sources)


def spoken(text):
    return " ".join(filter(None, (word.strip(".,¿?:«»„”") for word in text.lower().split())))


def example_of(student, language, text, gap_s=None):
    """One window over `text`, untimed or with the same pause after every word."""
    words = [LabelledWord(word) for word in spoken(text).split()]
    for at, word in enumerate(words if gap_s is not None else []):
        word.start = at * (0.3 + gap_s)
        word.end = word.start + 0.3
    return make_example(student, Excerpt(words, language), student.max_tokens)


@torch.no_grad()
def torch_scores(student, example):
    """Probabilities in the form that the runtime's `Encoder.score` gives them."""
    heads = predict(student.tagger.eval(), stack([example]))
    openers = [] if heads.openers is None else [heads.openers]
    return torch.cat([heads.marks, heads.cases, *openers], dim=1).exp().numpy()


def restore(bundle, language, text):
    """`text` as the bundle would write it, having been given its bare words."""
    return Restorer(bundle, threads=1).restore(spoken(text), Settings(language=language))
