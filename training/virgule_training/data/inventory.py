"""What the sources teach before any training: the label set, mixed spellings and word counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

from virgule.text.casing import Case, is_mixed, recase, split_elision
from virgule.text.labels import ABBREVIATION_DOT, BASIC_LABELS, Label
from virgule.text.words import is_address, is_tag, split_token, spoken_form
from virgule_training.data.mixture import Corpus, choose
from virgule_training.data.schemes import TWELVE_CLASS_LABELS
from virgule_training.recipe import ModelSettings

_SAMPLED_PASSAGES = 2000
_PASSAGE_WORDS = 100
_SHORTEST_SHARED_NAME = 5


@dataclass
class Inventory:
    labels: list[Label] = field(default_factory=list)
    words: dict[str, Counter[str]] = field(default_factory=dict)
    """For each language, as written."""
    spellings: dict[str, list[str]] = field(default_factory=dict)

    def frequencies(self) -> dict[str, float]:
        """How much each spoken form is used, with every language counting alike."""
        frequencies: defaultdict[str, float] = defaultdict(float)
        for words in self.words.values():
            total = words.total()
            for word, count in words.items():
                frequencies[spoken_form(word)] += count / total
        return frequencies


def take_inventory(corpora: Sequence[Corpus], model: ModelSettings, seed: int) -> Inventory:
    inventory = Inventory()
    for language in sorted({corpus.source.language for corpus in corpora}):
        own = [corpus for corpus in corpora if corpus.source.language == language]
        if model.labels == "12-class":
            inventory.labels += TWELVE_CLASS_LABELS
        else:
            inventory.labels += induce_labels(count_labels(own, Random(seed)), model.label_percentile)
        inventory.words[language] = words = sum(map(count_words, own), Counter[str]())
        inventory.spellings[language] = mixed_spellings(words, language)
    inventory.labels = list(dict.fromkeys([*inventory.labels, *map(Label, model.extra_labels)]))
    return inventory


def count_labels(corpora: Sequence[Corpus], random: Random) -> Counter[Label]:
    """How often each label occurs in a weighted sample of one language's sources."""
    passages = (choose(corpora, random).passage(random, _PASSAGE_WORDS) for _ in range(_SAMPLED_PASSAGES))
    return Counter(word.label for passage in passages for word in passage)


def induce_labels(counts: Counter[Label], percentile: float) -> list[Label]:
    """The basic labels, and the fewest frequent ones that cover `percentile` of all marks."""
    marked = [(label, count) for label, count in counts.most_common() if label != Label()]
    wanted = sum(count for _, count in marked) * percentile / 100
    labels = [*BASIC_LABELS, Label(ABBREVIATION_DOT)]
    for label, count in marked:
        if wanted <= 0:
            break
        wanted -= count
        labels.append(label)
    return list(dict.fromkeys(labels))


def count_words(corpus: Corpus) -> Counter[str]:
    """How often each word occurs as written, without its marks."""
    counts: Counter[str] = Counter()
    for token, count in corpus.token_counts().items():
        word = split_token(token, corpus.source.language).word
        if word and not is_tag(word):
            counts[word] += count
    return counts


def mixed_spellings(words: Counter[str], language: str) -> list[str]:
    """Spellings such as `iPhone` and `CEOs` that no rule gives, and that the sources clearly prefer."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, count in words.items():
        stem = split_elision(word, language)[1]
        forms[spoken_form(stem)][stem.rstrip(".-")] += count
    spellings = []
    for spoken, counts in forms.items():
        [(written, count)] = counts.most_common(1)
        if count < 2 or count < 0.6 * counts.total() or written.islower() or is_address(written):
            continue
        by_rule = (
            recase(spoken, case, language, starts_sentence=False, spellings={}) for case in _PLAIN_CASES
        )
        if written.replace("’", "'") not in by_rule and _is_name(written):
            spellings.append(written)
    return sorted(spellings)


def borrowed_names(names: Iterable[str], words: Counter[str]) -> list[str]:
    """Those of other languages' spellings, such as `LinkedIn`, that a language with these `words` can take.

    A spelling overrules the model, so one that is short or is an ordinary word here stays behind: Polish has
    the party `PiS`, and French the word `pis`.
    """
    return [
        name
        for name in names
        if is_mixed(name)
        and len(name) >= _SHORTEST_SHARED_NAME
        and words[name.lower()] <= max(2, words[name])
    ]


_PLAIN_CASES = (Case.LOWER, Case.CAPITAL, Case.UPPER)


def _is_name(written: str) -> bool:
    """Rule out two words run together by a missing space, and the stammered `I-I`."""
    parts = written.lower().split("-")
    return all(letter.isalnum() or letter in "-&'’" for letter in written) and len(set(parts)) == len(parts)
