"""The student at step 0: a pretrained encoder or a bundle, fitted to the recipe's sources."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import torch
from tokenizers import Tokenizer

from virgule.errors import ModelError
from virgule.model.bundle import locate
from virgule.text.languages import conventions
from virgule.text.words import spoken_form
from virgule_training.data.inventory import Inventory, borrowed_names, take_inventory
from virgule_training.data.labelling import repaired
from virgule_training.data.mixture import Corpus
from virgule_training.network.encoders import WORDS, load_pretrained
from virgule_training.network.pruning import prune_vocabulary
from virgule_training.network.student import Student
from virgule_training.network.tagger import Tagger
from virgule_training.recipe import ModelSettings, Recipe

_CHECKED_WORDS = 5000
_MOST_UNKNOWN = 0.1
_SAME_EMBEDDING_COSINE = 0.99


def start_student(recipe: Recipe, corpora: Sequence[Corpus]) -> Student:
    torch.manual_seed(recipe.seed)
    model = recipe.model
    inventory = take_inventory(corpora, model, recipe.seed)
    if model.bundle:
        student = _extended(Student.from_bundle(locate(model.bundle)), inventory, model)
    else:
        student = _from_encoder(recipe, inventory)
    if model.labels == "12-class":
        student.tagger.add_joint_head()
    if not student.tagger.opener and any(conventions(code).inverted_marks for code in recipe.languages):
        student.tagger.add_opener_head()
    for language, words in inventory.words.items():
        _check_readable(student, language, words)
    return student


def _from_encoder(recipe: Recipe, inventory: Inventory) -> Student:
    assert recipe.model.encoder
    encoder = load_pretrained(recipe.model.encoder)
    if recipe.model.vocabulary_size:
        prune_vocabulary(encoder, inventory.frequencies(), recipe.model.vocabulary_size)
    languages, labels = recipe.languages, inventory.labels
    tagger = Tagger.from_pretrained(encoder, len(languages), len(labels), max(recipe.training.window_tokens))
    spellings = _spellings({}, inventory, languages)
    return Student(tagger, encoder.tokenizer_json, encoder.unknown_id, languages, labels, spellings)


def _extended(old: Student, inventory: Inventory, model: ModelSettings) -> Student:
    """Add the sources' languages, labels, spellings and pieces. All that the bundle knows is kept."""
    languages = list(dict.fromkeys([*old.languages, *inventory.words]))
    labels = [label for label in dict.fromkeys(map(repaired, inventory.labels)) if label not in old.labels]
    old.tagger.add_languages(len(languages) - len(old.languages))
    old.tagger.add_labels([old.label_id(label) for label in labels])
    spellings = _spellings(old.spellings, inventory, languages)
    student = replace(old, languages=languages, labels=old.labels + labels, spellings=spellings)
    if (model.vocabulary_size or 0) > student.tagger.architecture["vocab_size"]:
        return _with_more_pieces(student, inventory.frequencies(), model)
    return student


def _spellings(
    known: Mapping[str, list[str]], inventory: Inventory, languages: Sequence[str]
) -> dict[str, list[str]]:
    """Each language's mixed spellings: names from the other languages, then those `known`, then its own."""
    spellings = {}
    for language in languages:
        lenders = [*inventory.spellings.values(), *(() if language in known else known.values())]
        forms = borrowed_names(chain(*lenders), inventory.words.get(language, Counter()))
        forms += [*known.get(language, []), *inventory.spellings.get(language, [])]
        spellings[language] = sorted({spoken_form(form): form for form in forms}.values())
    return spellings


def _with_more_pieces(student: Student, frequencies: Mapping[str, float], model: ModelSettings) -> Student:
    """Word embeddings are never trained, so pieces that were pruned away still fit the network."""
    if not model.encoder or not model.vocabulary_size:
        raise ModelError("a larger vocabulary_size needs the bundle's base model; name it as model.encoder")
    encoder = load_pretrained(model.encoder)
    own = Tokenizer.from_str(student.tokenizer_json).get_vocab()
    prune_vocabulary(encoder, frequencies, model.vocabulary_size, keep=own)
    grown = Tokenizer.from_str(encoder.tokenizer_json).get_vocab()
    table, known = encoder.weights[WORDS], student.tagger.bert.get_parameter(WORDS)
    fits = table.shape[1] == known.shape[1] and own.keys() <= grown.keys()
    if fits:
        theirs, ours = table[[grown[piece] for piece in own]], known[list(own.values())]
        fits = bool(torch.cosine_similarity(theirs, ours).median() > _SAME_EMBEDDING_COSINE)
    if not fits:
        raise ModelError(f"{model.bundle} was not made from {model.encoder}; its card names its base model")
    student.tagger.replace_words(table)
    return replace(student, tokenizer_json=encoder.tokenizer_json, unknown_id=encoder.unknown_id)


def _check_readable(student: Student, language: str, words: Counter[str]) -> None:
    tokens = student.vocabulary.tokens
    common = {word: count for word, count in words.most_common(_CHECKED_WORDS) if word.isalpha()}
    unknown = sum(count for word, count in common.items() if student.unknown_id in tokens(spoken_form(word)))
    if (share := unknown / max(1, sum(common.values()))) > _MOST_UNKNOWN:
        raise ModelError(
            f"the vocabulary cannot spell {share:.0%} of the words in {language!r}; "
            "name a multilingual model.encoder, and a larger vocabulary_size if it is pruned"
        )
