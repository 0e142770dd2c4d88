"""The one grammar of figures: a language's rules, compiled and matched. docs/display.md has their notation.

The rules of a category form a tree of steps, so that rules which begin alike are tried together. Every
reading of the words at a place is found, and the longest one whose conditions hold is written.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, product
from math import inf
from typing import NamedTuple

from virgule.display import numbers
from virgule.display.notation import notation_of, roman
from virgule.display.numerals import is_digits, numerals_of
from virgule.display.passage import CONTEXT_WORDS, Gap, Passage, Reading
from virgule.display.vocabulary import AND, Vocabulary, vocabulary_of
from virgule.errors import SettingsError, quoted

_STEP = re.compile(r"(\+\+|[+~/,*]|)(?:<([^>]+)>|([^\s?]+))(\??)")
_FIELD = re.compile(r"\{(\w+ )?([\d ]+)\}")
_GAPS = {
    "": (Gap.NONE, Gap.PAUSE, Gap.MARK),
    "+": (Gap.NONE, Gap.PAUSE),
    "++": (Gap.NONE,),
    "~": (Gap.NONE, Gap.PAUSE, Gap.MARK, Gap.BREAK),
    "/": (Gap.PAUSE, Gap.BREAK),
    ",": (Gap.PAUSE, Gap.MARK, Gap.BREAK),
    "*": (Gap.BREAK, Gap.DOUBTFUL_END, Gap.END),
}


def _read_word(passage: Passage, at: int) -> Reading:
    before, stem, _, _ = passage.parts[at]
    kinds = ["plain"] * stem.isalnum() + ["elided"] * before.endswith(("'", "’"))
    kinds += ["plural"] * (len(stem) > 3 and stem.endswith(tuple(passage.vocabulary.words["plurals"])))
    is_capital = stem[:1].isupper() and at > 0 and passage.gap(at) < Gap.DOUBTFUL_END
    return Reading(at + 1, stem, 0, frozenset(kinds + ["capital"] * is_capital))


_READERS = {
    "compound": numbers.read_compound,
    "count": numbers.read_count,
    "ordinal": numbers.read_ordinal,
    "number": numbers.read_number,
    "word": _read_word,
}
_FORMS: dict[str, Callable[[Reading], str]] = {
    "": lambda found: found.text or "",
    "title": lambda found: re.sub(r"(?:^|(?<=[ -]))\w", lambda first: first[0].upper(), found.text or ""),
    "lower": lambda found: (found.text or "").lower(),
    "upper": lambda found: (found.text or "").upper().replace(" ", ""),
    "digits": lambda found: str(int(found.size)),
    "two": lambda found: f"{int(found.size):02}",
    "roman": lambda found: roman(int(found.size)),
}
_NOTATIONS = ("money", "percent", "point")
"""The forms that methods of `Notation` write."""
_TESTS: dict[str, Callable[[Sequence[Reading]], bool]] = {
    "rising": lambda found: _ends(found)[0] < _ends(found)[1],
    "shared": lambda found: _ends(found)[0] * 100 < _ends(found)[1] and not _ends(found)[1] % 100,
    "consecutive": lambda found: (int(found[0].text or 0) + 1) % 100 == found[1].size,
    "long": lambda found: sum(map(str.isdigit, "".join(each.text or "" for each in found))) >= 8,
    "counting": lambda found: _steps(found) in ({1}, {-1}),
    "repeating": lambda found: _steps(found) == {0},
}


class _Step(NamedTuple):
    """One word or category in a rule."""

    gaps: tuple[Gap | None, ...]
    """Those that may come before it. `None` stands for the start of a rule, where any may."""
    choices: frozenset[str]
    """The words that it takes, if it names no category."""
    category: str = ""
    least: float = -inf
    most: float = inf
    lists: tuple[tuple[str, bool], ...] = ()
    """Word lists, and whether its first word must be in each or must not."""
    kinds: frozenset[str] = frozenset()
    not_kinds: frozenset[str] = frozenset()
    is_kept: bool = False
    """The rule's text can use it."""


class _Context(NamedTuple):
    """One way in which a condition can be met."""

    test: str
    before: "_Node | None"
    reach: int
    """How many words may lie between `before` and the rule's own."""
    gaps: tuple[Gap, ...]
    after: "_Node | None"
    is_last: bool


class _Rule(NamedTuple):
    order: int
    text: str | None
    conditions: list[tuple[str, list[_Context]]]


_ANY = _Rule(0, None, [])


@dataclass(eq=False)
class _Node:
    steps: "dict[_Step, _Node]" = field(default_factory=dict)
    rules: list[_Rule] = field(default_factory=list)
    """Those that end here."""
    widest: Gap = Gap.NONE
    """The widest gap that any of the steps allows."""


_Kept = tuple[Reading, ...]
_Match = tuple[int, _Rule, _Kept]
"""A rule that fits, with its end and the readings that its text can use."""


class Grammar:
    """The rules of one language. It keeps nothing of any passage's."""

    def __init__(self, vocabulary: Vocabulary, words_below: int, initialisms: Iterable[str]) -> None:
        self._vocabulary, self._words_below = vocabulary, words_below
        self._lists, self._endings = vocabulary.words, tuple(vocabulary.words["endings"])
        rules = {name: text.splitlines() for name, text in vocabulary.rules.items()}
        for name in sorted({*initialisms, *self._lists["initialisms"]}):
            rules["initialism"].append(f"{' '.join(name)} => {name.upper()}")
        for name, words in self._lists.items():
            if name in rules or any("_" in word for word in words):  # a list with phrases needs rules too
                rules[name] = rules.get(name, []) + [word.replace("_", " ") + " => {0}" for word in words]
        self._mentioned = set[str]().union(*self._lists.values())
        self._trees = {name: _Node() for name in rules}
        for name, lines in rules.items():
            for order, line in enumerate(lines):
                if line.strip() and not line.lstrip().startswith("#"):
                    self._compile(self._trees[name], order, line)
        self._steps_for = lru_cache(maxsize=1 << 15)(self._find_steps)
        self.knows = lru_cache(maxsize=1 << 14)(self._is_known)

    def _is_known(self, spoken: str) -> bool:
        """Whether any rule can tell this word from others, which is false of most words."""
        is_numeral = bool(numerals_of(spoken, self._vocabulary)) or spoken[:1].isdigit()
        return is_numeral or spoken in self._mentioned or spoken.endswith(self._endings)

    def may_start(self, category: str, spoken: str) -> bool:
        """Whether a reading of a category could start with this word."""
        if category in self._trees:
            return bool(self._steps_for(self._trees[category], spoken))
        if category in ("word", "compound"):
            return category == "word" or spoken.endswith(self._endings)
        lists = ("indefinite", "points", "zeros") if category == "number" else ("counting_articles",)
        if any(spoken in self._lists[name] for name in lists) or (category == "number" and is_digits(spoken)):
            return True
        return numerals_of(spoken, self._vocabulary)[:1] not in ((), (AND,))

    def read(self, passage: Passage, at: int, *, after_span: bool) -> Reading | None:
        """What to write for the words at a place. `after_span` says that a written figure ends before it."""
        # Any word may start an address, so none waits for the next one unless that has been heard.
        following = passage.spoken(at + 1) if at + 1 < len(passage.parts) else ""
        is_joined = following in self._lists["joiners"]
        if (is_joined or len(passage.spoken(at)) == 1) and (address := self.longest("address", passage, at)):
            return address
        if not self.may_start("figure", passage.spoken(at)):
            return None
        has_seen_it = after_span and passage.gap(at) < Gap.DOUBTFUL_END
        if not has_seen_it and numbers.is_tied(passage, at, Gap.END):
            return None
        found = self.longest("figure", passage, at)
        if not (found and found.text) and not self.knows(following):
            return found  # there is nothing to doubt, and no longer run to pass over
        doubt = self.longest("doubt", passage, at)
        if not found:
            return doubt
        is_closed = not found.text or "closed" in found.kinds
        if not doubt and (is_closed or not numbers.is_tied(passage, found.end)):
            return found
        # A long number passes through doubtful forms as it is spoken, and has to be waited for as one span.
        if passage.is_provisional and found.end > at + 3:
            return found._replace(kinds=frozenset({"doubtful"}))
        return Reading(max(found.end, doubt.end if doubt else 0))

    def longest(self, category: str, passage: Passage, at: int) -> Reading | None:
        matches = self._walk(self._trees[category], passage, at, passage.spoken(at))
        return next(self._readings(passage, at, matches), None)

    # Matching

    def _readings(self, passage: Passage, at: int, matches: list[_Match]) -> Iterator[Reading]:
        """One reading for each place where a rule that fits can end, the longest first."""
        last = None
        for end, rule, kept in sorted(matches, key=lambda match: (-match[0], match[1].order)):
            if end != last and (not rule.conditions or self._allows(rule, passage, at, end, kept)):
                last, first = end, kept[0] if kept else Reading(end)
                kinds = first.kinds | {"closed"} if "before" in dict(rule.conditions) else first.kinds
                yield Reading(end, rule.text and _write(rule.text, kept, passage, at, end), first.size, kinds)

    def _list(self, category: str, passage: Passage, at: int, word: str) -> list[Reading]:
        if category in _READERS:
            return [found] if (found := _READERS[category](passage, at)) else []
        matches = self._walk(self._trees[category], passage, at, word)
        return list(self._readings(passage, at, matches)) if matches else []

    def _walk(
        self, node: _Node, passage: Passage, at: int, word: str, kept: _Kept = (), gap: Gap | None = None
    ) -> list[_Match]:
        """Each rule that is completed from this node on, if the word at `at` comes after such a gap."""
        matches: list[_Match] = []
        for category, steps in self._steps_for(node, word).items():
            if (readings := passage.answers.get((category, at))) is None:
                readings = passage.answers[category, at] = self._list(category, passage, at, word)
            for found in readings:
                end, _, size, has = found
                for (gaps, _, _, low, high, _, kinds, not_kinds, is_kept), rest in steps:
                    if low <= size <= high and kinds <= has and not not_kinds & has and gap in gaps:
                        more = (*kept, found) if is_kept else kept
                        for rule in rest.rules:
                            matches.append((end, rule, more))
                        if rest.steps and self._steps_for(rest, following := passage.next(end, rest.widest)):
                            matches += self._walk(rest, passage, end, following, more, passage.gap(end))
        return matches

    def _find_steps(self, node: _Node, spoken: str) -> dict[str, list[tuple[_Step, _Node]]]:
        """The steps from a node that can begin with a word, by their category."""
        if spoken not in ("", "?") and not self.knows(spoken):
            return self._steps_for(node, "?")
        steps, least = defaultdict(list), numerals_of(spoken, self._vocabulary)[:1]
        for step, rest in node.steps.items() if spoken else ():
            may_start = self.may_start(step.category, spoken) if step.category else spoken in step.choices
            may_start &= not (least and step.category == "count" and least[0].value > step.most)
            if may_start and all((spoken in self._lists[name]) == wanted for name, wanted in step.lists):
                steps[step.category or "word"].append((step, rest))
        return steps

    def _allows(self, rule: _Rule, passage: Passage, start: int, end: int, kept: Sequence[Reading]) -> bool:
        for word, contexts in rule.conditions:
            if any(self._holds(each, passage, start, end, kept) for each in contexts) == (word == "unless"):
                return False
        return True

    def _holds(
        self, context: _Context, passage: Passage, start: int, end: int, kept: Sequence[Reading]
    ) -> bool:
        if context.test:
            return _TESTS[context.test](kept)
        if context.before and not self._precedes(context, context.before, passage, start):
            return False
        if context.is_last:
            return not passage.next(end)
        if not context.after:
            return True
        word = passage.next(end, context.after.widest)
        return bool(word and self._walk(context.after, passage, end, word, (), passage.gap(end)))

    def _precedes(self, context: _Context, tree: _Node, passage: Passage, start: int) -> bool:
        if not start or passage.gap(start) not in context.gaps:
            return False
        for at in range(start - 1, max(0, start - CONTEXT_WORDS + 1) - 1, -1):
            if self._steps_for(tree, word := passage.parts[at].spoken):
                for end, _, _ in self._walk(tree, passage, at, word):
                    if start - context.reach <= end <= start:
                        return all(passage.gap(place) < Gap.DOUBTFUL_END for place in range(at + 1, start))
        return False

    # Compiling

    def _compile(self, tree: _Node, order: int, line: str) -> None:
        rule, *clauses = re.split(r"\s+(IF|UNLESS|BEFORE)\s+", line.strip())
        pattern, _, text = map(str.strip, rule.partition("=>"))
        conditions = [
            (word.lower(), [self._context(each.strip()) for each in contexts.split(";")])
            for word, contexts in zip(clauses[::2], clauses[1::2], strict=True)
        ]
        slots = sum(bool(slot) for _, slot, _, is_optional in _STEP.findall(pattern) if not is_optional)
        for form, places in _FIELD.findall(text):
            if form.strip() not in (*_FORMS, *_NOTATIONS) or max(map(int, places.split())) > slots:
                raise SettingsError(f"the rule {quoted(line)} writes what it has not read")
        self._add(tree, pattern, _Rule(order, text or None, conditions))

    def _context(self, text: str) -> _Context:
        if text in _TESTS:
            return _Context(text, None, 0, (), None, False)
        if not (found := re.fullmatch(r"(.*?)(\.\.\. )?(\+\+|[+~/,*]|)(?<!\w)_(?!\w)(.*)", text)):
            raise SettingsError(f"the condition {quoted(text)} has no _ for the rule's own words")
        before, is_near, marks, after = found.groups()
        is_last, after = after.strip() == ".", after.strip(" .")
        after = f"+{after}" if after[:1].isalnum() or after[:1] == "<" else after
        trees = [self._add(_Node(), side, _ANY) if side.strip() else None for side in (before, after)]
        gaps = _GAPS[marks or ("~" if is_near else "+")]
        return _Context("", trees[0], CONTEXT_WORDS if is_near else 0, gaps, trees[1], is_last)

    def _add(self, tree: _Node, pattern: str, rule: _Rule) -> _Node:
        """Add each way of saying a pattern, with and without its optional steps."""
        ways: list[list[_Step | None]] = []
        for marks, slot, words, is_optional in _STEP.findall(pattern):
            found = self._step(marks, slot, words, is_kept=bool(slot) and not is_optional)
            ways.append([found, None] if is_optional else [found])
        for steps in product(*ways):
            node = tree
            for step in filter(None, steps):
                node.widest = max(node.widest, *filter(None, step.gaps), Gap.NONE)
                node = node.steps.setdefault(step, _Node())
            node.rules.append(rule)
        return tree

    def _step(self, marks: str, slot: str, words: str, *, is_kept: bool) -> _Step:
        name, *filters = (slot or words).replace("SMALL", str(self._words_below)).split()
        step = _Step((*_GAPS[marks], None), frozenset(name.split("|")), is_kept=is_kept)
        if slot and (name in _READERS or name in self._trees):
            step = step._replace(category=name)
        elif slot and name in self._lists:
            step = step._replace(choices=self._lists[name])
        elif slot and "|" not in name:
            raise SettingsError(f"a rule names {quoted(name)}, which is no list or category")
        self._mentioned |= step.choices
        for each in filters:
            if sizes := re.fullmatch(r"(\d+)-(\d*)", each):
                step = step._replace(least=int(sizes[1]), most=float(sizes[2] or inf))
            elif (name := each.removeprefix("!")) in self._lists:
                step = step._replace(lists=(*step.lists, (name, name == each)))
            elif name == each:
                step = step._replace(kinds=step.kinds | {name})
            else:
                step = step._replace(not_kinds=step.not_kinds | {name})
        return step


@lru_cache(maxsize=64)
def grammar_of(language: str, words_below: int = 0, initialisms: frozenset[str] = frozenset()) -> Grammar:
    return Grammar(vocabulary_of(language), words_below, initialisms)


def _write(text: str, kept: Sequence[Reading], passage: Passage, start: int, end: int) -> str:
    """Fill in a rule's text. Its readings count from 1, and 0 stands for all its words as they are."""
    if text == "{1}":
        return kept[0].text or ""
    readings = [Reading(end, " ".join(parts.stem for parts in passage.parts[start:end])), *kept]

    def fill(field: re.Match[str]) -> str:
        form, found = (field[1] or "").strip(), [readings[int(at)] for at in field[2].split()]
        if form in _FORMS:
            return _FORMS[form](found[0])
        return str(getattr(notation_of(passage.language), form)(*(each.text for each in found)))

    return _FIELD.sub(fill, text)


def _ends(found: Sequence[Reading]) -> tuple[float, float]:
    """The sizes of a rule's first number and its last. That loses a scale word which the first may share."""
    low, high = found[0], next(each for each in reversed(found) if each.size or each is found[0])
    size = float(high.size)
    while size >= 1000 and "scaled" in high.kinds - low.kinds:
        size /= 1000
    return float(low.size), size


def _steps(found: Sequence[Reading]) -> set[int]:
    """How each written character differs from the one before it."""
    text = "".join(each.text or "" for each in found).replace(" ", "")
    return {ord(right) - ord(left) for left, right in pairwise(text)}
