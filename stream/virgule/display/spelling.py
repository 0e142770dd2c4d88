"""The English rules for what is spelled out: initialisms, letters with numbers, and addresses."""

from virgule.display.cardinals import digit_of, is_number, is_tied, read_cardinal
from virgule.display.english import cues, is_unit
from virgule.display.numerals import THOUSAND
from virgule.display.passage import Gap, Passage, Span
from virgule.display.style import SPAN_WORDS
from virgule.text.languages import conventions

JOINERS = {"dot": ".", "dash": "-", "hyphen": "-", "underscore": "_"}

_WORD_LETTERS = ("a", "i")
_SUFFIXES = {"d": "D", "g": "G", "k": "K", "p": "p", "q": "Q"}


def is_letter(spoken: str) -> bool:
    return len(spoken) == 1 and "a" <= spoken <= "z"


def letters(passage: Passage, start: int) -> Span | None:
    """Write `b b c` as `BBC`, `r and d` as `R&D`, `g seven` as `G7` and `h five n one` as `H5N1`."""
    first = passage.spoken(start)
    if not is_letter(first):
        return None
    if span := _with_ampersand(passage, start):
        return span
    run, ending = _run_of_letters(passage, start)
    if first in _WORD_LETTERS and passage.previous(start) not in ("the", "an"):
        known = [length for length in range(2, len(run) + 1) if run[:length] in cues().initialisms]
        # In `a b b c reporter` the first letter is an article, and in `a b c news` it is not.
        if not known or (known[-1] < len(run) and run[known[-1]] not in _WORD_LETTERS):
            return None
    while not ending and _ends_with_word(run):
        run = run[:-1]
    end = start + len(run)
    if not ending and (numbered := _with_numbers(passage, start, end, run.upper())):
        return numbered
    is_stumble = len(set(run)) == 1 and run not in cues().initialisms
    if is_stumble or (len(run) == 2 and passage.gap(start + 1) and set(run) & set(_WORD_LETTERS)):
        return None
    return Span(end, run + ending if run == "www" else run.upper() + ending)


def _run_of_letters(passage: Passage, at: int) -> tuple[str, str]:
    """Read the letters from `at` on, and the `'s` that the last of them may have."""
    run = passage.spoken(at)
    while len(run) < SPAN_WORDS:
        word = passage.next(at + len(run), Gap.MARK)
        if not is_letter(word.removesuffix("'s")):
            break
        if passage.gap(at + len(run)) is Gap.MARK and not _begins_initialism(run + word[0]):
            break
        run += word[0]
        if word[1:]:
            return run, passage.parts(at + len(run) - 1).stem[1:]
    return run, ""


def _begins_initialism(run: str) -> bool:
    return any(name.startswith(run) for name in cues().initialisms)


def _ends_with_word(run: str) -> bool:
    """Whether the last letter is the word `a` or `I`, as in `the u k a year ago` and `plan b i think`."""
    return len(run) > 1 and run[-1] in _WORD_LETTERS and run not in cues().initialisms and len(run) < 5


def _with_ampersand(passage: Passage, start: int) -> Span | None:
    name, at = passage.spoken(start), start + 1
    while _begins_initialism(name) and (word := passage.next(at)):
        if word != "and" and not is_letter(word):
            break
        name, at = name + ("&" if word == "and" else word), at + 1
        if "&" in name and name in cues().initialisms:
            return Span(at, name.upper())
    return None


def _with_numbers(passage: Passage, start: int, at: int, name: str) -> Span | None:
    """Add the numbers, and any letters between them, that follow the letters in `name`."""
    vocabulary, end = passage.vocabulary, 0
    if name.lower() in _WORD_LETTERS and (name == "I" or passage.previous(start) != "the"):
        return None
    if len(name) > 2 or name in ("US", "UK", "EU", "UN", "O"):
        return None
    while is_number(passage.next(at, Gap.NONE), vocabulary):
        number = read_cardinal(passage, at, below=THOUSAND)
        if not number:
            break
        at, name = number.end, name + str(number.value)
        end, letter = at, passage.next(at, Gap.NONE)
        if not (
            is_letter(letter) and letter not in _WORD_LETTERS and digit_of(passage.next(at + 1), vocabulary)
        ):
            break
        at, name = at + 1, name + letter.upper()
    if not end or end != at or is_unit(passage, end) or passage.next(end) in cues().counted:
        return None
    is_quarter = name[0] in "QH" and len(name) == 2  # which a year often follows
    return Span(end, name) if is_quarter or not is_tied(passage, end) else None


def number_with_letter(passage: Passage, at: int) -> Span | None:
    """Write `five g` as `5G`, and `fifty p` as `50p`."""
    number = read_cardinal(passage, at, below=THOUSAND)
    if not number or (letter := passage.next(number.end, Gap.NONE)) not in _SUFFIXES:
        return None
    following = passage.next(number.end + 1, Gap.NONE)
    if (is_letter(following) and following not in _WORD_LETTERS) or is_number(following, passage.vocabulary):
        return None
    return Span(number.end + 1, f"{number.value}{_SUFFIXES[letter]}")


def address(passage: Passage, start: int) -> Span | None:
    """Write `bbc dot co dot uk slash news` and `jo dot bloggs at example dot com` as they are typed."""
    first = passage.spoken(start)
    # Any word may start an address, so none waits for the next one unless that has been heard.
    if not is_letter(first) and passage.glance(start + 1) not in (*JOINERS, "at"):
        return None
    known = conventions("en")
    if (
        not first.isalnum()
        or first in JOINERS
        or (len(first) > 1 and first in known.articles | known.prepositions)
    ):
        return None
    names = _names(passage, start)
    name, at = names[-1]
    if passage.next(at) == "at" and (host := passage.next(at + 1)):
        is_mail = not name.isalnum() or host in cues().mail_hosts or passage.follows(start, cues().mail, 4)
        if is_mail and name not in ("us", "me", "them", "him", "her") and name not in cues().mail:
            domains = [found for found in _names(passage, at + 1) if _is_domain(found[0])]
            return Span(domains[-1][1], f"{name}@{domains[-1][0]}") if domains else None
    domains = [found for found in names if _is_domain(found[0])]
    if not domains or name.partition(".")[0] in _WORD_LETTERS:
        return None
    name, at = domains[-1]
    while (slash := _slash(passage, at)) and passage.next(slash, Gap.MARK):
        path, at = _names(passage, slash)[-1]
        name += f"/{path}"
    return Span(at, name)


def _names(passage: Passage, at: int) -> list[tuple[str, int]]:
    """Read labels with `dot` or `dash` between them, and list the name and its end after each.

    A label is one word, or a run of letters.
    """
    start, name, names = at, "", []
    while True:
        label, ending = _run_of_letters(passage, at) if is_letter(passage.spoken(at)) else ("", "")
        if name.endswith(".") and label not in cues().domains and label[:-1] in cues().domains:
            label = label[:-1]
        name += label + ending or passage.spoken(at)
        at += len(label) or 1
        names.append((name, at))
        joiner = passage.next(at, Gap.MARK)
        if joiner not in JOINERS or at - start > SPAN_WORDS or not passage.next(at + 1, Gap.MARK):
            return names
        name, at = name + JOINERS[joiner], at + 1


def _is_domain(name: str) -> bool:
    return "." in name and name.rpartition(".")[2] in cues().domains


def _slash(passage: Passage, at: int) -> int:
    """The place after `slash` or `forward slash`, or 0 if neither is at `at`."""
    at += passage.next(at, Gap.MARK) == "forward"
    return at + 1 if passage.next(at, Gap.MARK) == "slash" else 0
