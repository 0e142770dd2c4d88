"""Do figures keep their values? python benchmarks/figure_values.py CORPORA [--typeset] [--show]

The figures in each language's news text are spelled out by the CLDR's rules, which share nothing with
Virgule's word lists. The bare words are restored live with `--display news`, and the values are compared. A
figure is *wrong* if any of its words is shown in digits and its value is not among them. A *stray* is a span
that was written over ordinary words: none of them spells a number, unless it is a homograph or an article.
"""

import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import islice, pairwise
from math import comb
from pathlib import Path

import click
from babel.numbers import NumberFormatError, parse_decimal
from unicode_rbnf import FormatPurpose, RbnfEngine
from workload import spoken

from virgule import RestoredWord, Restorer, Settings, Word
from virgule.cli.failure import reporting_errors
from virgule.display.passage import Readiness
from virgule.display.rendering import renderer_for
from virgule.display.style import read_style
from virgule.text.languages import SHIPPED_LANGUAGES, conventions
from virgule.text.words import split_token, spoken_form

NEWS = "ntrex wikinews globalvoices ancora bosque press news alpino nkjp".split()
DEBATES = "europarl tweedekamer kamer-more parlamento parlamento-more".split()
"""What follows the news in the training split, where Dutch and Galician have too few figures."""
POINTS = {"en": "point", "fr": "virgule", "de": "komma", "nl": "komma", "it": "virgola", "pl": "przecinek"}
POINTS |= {"es": "coma", "ca": "coma", "gl": "coma", "pt": "vírgula"}
ORDINAL_STEMS = {
    "ca": "prim desè",
    "de": "erst drit elft",
    "en": "firs seco thir twel tril",
    "es": "prim déci deci undé duod vigé vige trig bill",
    "fr": "prem dixi onzi",
    "gl": "prim déci deci undé vixé trix",
    "it": "prim deci",
    "nl": "eers elfd",
    "pl": "pier drug setn dwud",
    "pt": "prim déci vigé trig",
}
HOMOGRAPHS = {"ca": "deu nou set u", "de": "elf acht", "fr": "neuf", "gl": "doce", "it": "sei venti"}

# The CLDR cannot spell Galician, whose numbers are built as Portuguese ones are.
GALICIAN = dict(
    pair.split(":")
    for pair in """
    zero:cero um:un dois:dous três:tres quatro:catro onze:once doze:doce treze:trece quinze:quince
    catorze:catorce dezesseis:dezaseis dezessete:dezasete dezoito:dezaoito dezenove:dezanove quarenta:corenta
    cinquenta:cincuenta sessenta:sesenta cem:cen duzentos:douscentos trezentos:trescentos
    quatrocentos:catrocentos quinhentos:cincocentos milhão:millón milhões:millóns
    """.split()
)

_FIGURE = re.compile(r"(?P<sign>[$£€]?)(?P<number>[1-9]\d*(?:[.,\xa0]\d+)*|0[.,]\d+)(?P<end>%|st|nd|rd|th)?")
_SHOWN = re.compile(r"\d+(?:[.,\xa0\u202f]\d+)*")
_SIGNS = {"$": "dollars", "£": "pounds", "€": "euros"}
_SCALES = (10**3, 10**6, 10**9, 10**12)


@dataclass(frozen=True)
class Said:
    """One spoken word."""

    text: str
    """With the case and marks that it has in the news text."""
    value: Decimal | None = None
    """That of the figure which it helps to spell."""
    starts_figure: bool = False


@cache
def _speller(language: str) -> RbnfEngine:
    return RbnfEngine.for_language("pt" if language == "gl" else language)


def spell(number: int, language: str, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> list[str]:
    text = _speller(language).format_number(number, purpose).text.lower()
    words = re.sub("[,\N{SOFT HYPHEN}]", "", text).replace("-", " " if language == "en" else "-").split()
    return [GALICIAN.get(word, word) for word in words] if language == "gl" else words


def value_of(written: str, language: str) -> Decimal | None:
    """The value of digits with the language's separators, or with spaces between the thousands."""
    is_spaced = re.fullmatch(r"\d{1,3}(\s\d{3})+(,\d+)?", written)
    try:
        number = re.sub(r"\s", "", written) if is_spaced else written
        return parse_decimal(number, "en" if language == "en" else "de", strict=True)
    except NumberFormatError:
        return None


def say(sentence: str, language: str) -> list[Said]:
    """Spell out a sentence's plain figures. Others, such as `A7` and `10:30`, stay in digits."""
    tokens = re.sub(r"(?<=\d)\s(?=%)", "", re.sub(r"(?<![\d,.])(\d{1,3})\s(?=\d{3}\b)", "\\1\xa0", sentence))
    said: list[Said] = []
    for token in tokens.split(" "):
        before, word, after = split_token(token, language)
        found = _FIGURE.fullmatch(word)
        value = value_of(found["number"], language) if found else None
        if not found or value is None or value >= 10**9 or (found["sign"] and language != "en"):
            said += [Said(part) for part in token.split() if split_token(part, language).word]
            continue
        is_day = language == "de" and after == "." and value <= 31
        is_year = language in ("en", "de") and re.fullmatch(r"(1[5-9]|20)\d\d", word)
        purpose = FormatPurpose.YEAR if is_year else FormatPurpose.CARDINAL
        is_ordinal = is_day or found["end"] not in (None, "%")
        words = spell(int(value), language, FormatPurpose.ORDINAL if is_ordinal else purpose)
        if decimals := str(value).partition(".")[2]:
            words += [POINTS[language], *(spell(int(digit), language)[0] for digit in decimals)]
        words += conventions(language).percent.split() if found["end"] == "%" else []
        words += [_SIGNS[found["sign"]]] if found["sign"] else []
        words[0] = before + words[0]
        words[-1] += "" if is_day else after
        said += [Said(text, value, not at) for at, text in enumerate(words)]
    for at in range(len(said) - 1):  # `$5 million` is said with its scale first
        if said[at].value and said[at].text in _SIGNS.values() and re.match("[mb]illion", said[at + 1].text):
            _, scale, after = split_token(said[at + 1].text, language)
            said[at : at + 2] = replace(said[at], text=scale), Said(said[at].text + after)
    return said


def read_news(corpora: Path, language: str, split: str) -> Iterator[list[Said]]:
    names = NEWS + DEBATES * (split == "train")
    for path in (corpora / language / f"{name}.{split}.jsonl.xz" for name in names):
        for line in lzma.decompress(path.read_bytes()).splitlines() if path.exists() else ():
            for sentence in re.split(r"(?<=[^\d\W]{3}[.?!])\s+|\n+", json.loads(line)["text"]):
                if said := say(sentence, language):
                    yield said


def timed(sentences: Sequence[list[Said]], language: str) -> list[Word]:
    """Bare words at three a second, with a pause after each sentence and none at a comma."""
    texts = [(number, each.text) for number, sentence in enumerate(sentences) for each in sentence]
    starts = [round(at / 3 + number / 2, 2) for at, (number, _) in enumerate(texts)]
    words = [spoken_form(split_token(text, language).word) for _, text in texts]
    return [Word(word, start, round(start + 0.33, 2)) for word, start in zip(words, starts, strict=True)]


def restore_live(restorer: Restorer, sentences: Sequence[list[Said]], language: str) -> list[RestoredWord]:
    session = restorer.session(settings=Settings(language=language, display="news"))
    updates = (update for each in spoken("news", timed(sentences, language)) for update in session.push(each))
    return [word for update in updates for word in update.committed]


def restore_typeset(sentences: Sequence[list[Said]], language: str) -> list[RestoredWord]:
    """Apply the house style alone, to words that have the text's own marks and case."""
    said = [each for sentence in sentences for each in sentence]
    words = [
        RestoredWord(word, each.text, 1.0, bool(re.search("[.?!]", split_token(each.text, language).after)))
        for word, each in zip(timed(sentences, language), said, strict=True)
    ]
    everything = Readiness(len(words), len(words), len(words), is_flush=True, is_complete=True)
    renderer = renderer_for(read_style("news"), language)
    return renderer.render([], [*map(renderer.as_written, words)], everything)[1]


@cache
def number_words(language: str) -> re.Pattern[str]:
    """What finds a number word by its first letters, but not a homograph or an article."""
    values = (0, *range(2, 21), *range(30, 100, 10), *range(100, 1001, 100), 10**6, 10**9)
    words = {word for value in values for word in spell(value, language)}
    words |= {*ORDINAL_STEMS.get(language, "").split(), conventions(language).percent.split()[-1]}
    words -= {*HOMOGRAPHS.get(language, "").split(), *conventions(language).articles}
    return re.compile(rf"\d|\b(?:{'|'.join(word[:4] for word in words if len(word) > 2)})")


def judge(said: Sequence[Said], words: Sequence[RestoredWord], language: str) -> Iterator[tuple[str, int]]:
    """A verdict for each figure and each stray, with its place."""
    starts = [at for at, word in enumerate(words) if word.display != ""] + [len(words)]
    span_of = {at: range(start, end) for start, end in pairwise(starts) for at in range(start, end)}
    for at, each in enumerate(said):
        if each.starts_figure and each.value is not None:
            end = at + 1
            while end < len(said) and said[end].value is not None and not said[end].starts_figure:
                end += 1
            spans = {span_of[place] for place in range(at, end) if place in span_of}
            text = " ".join(words[span.start].display or "" for span in spans)
            numbers = (re.sub(r"^0(?=\d)", "", number) for number in _SHOWN.findall(text))  # as in `8:05`
            shown = {value_of(number, language) for number in numbers}
            values = {each.value}
            if any(span.stop > end for span in spans):  # `25 mil`, whose scale word is taken in
                values |= {each.value * scale for scale in _SCALES}
                values.add(each.value + Decimal("0.5"))  # `2 miliardi e mezzo`
            if re.search(r"\d [mb]il", text, re.IGNORECASE):
                values |= {each.value / scale for scale in _SCALES[1:]}
            verdict = "right" if shown & values else "wrong" if shown else "in words"
            yield verdict + " small" * (each.value < 10 and verdict != "wrong"), at
        span = span_of.get(at, range(0))
        if (
            at == span.start
            and re.search(r"\d|[A-Z]{2}", words[at].display or "")
            and not any(said[place].value for place in span)
        ):
            heard = " ".join(words[place].source.word for place in span)
            if not number_words(language).search(heard) and words[at].display != words[at].text.capitalize():
                yield "stray", at


def upper_bound(wrong: int, figures: int) -> float:
    """The rate of wrong figures at which so few would be seen one time in twenty (Clopper-Pearson)."""
    low, high = 0.0, 1.0
    while high - low > 1e-7:
        rate = (low + high) / 2
        chance = sum(comb(figures, k) * rate**k * (1 - rate) ** (figures - k) for k in range(wrong + 1))
        low, high = (rate, high) if chance > 0.05 else (low, rate)
    return high


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--split", type=click.Choice(["test", "dev", "train"]), default="test", help="Never tune on test."
)
@click.option("--language", "languages", multiple=True, default=sorted(SHIPPED_LANGUAGES))
@click.option("--sentences", type=click.IntRange(min=1), help="Read only so many.")
@click.option("--with-figures", is_flag=True, help="Skip the sentences that have no figure.")
@click.option("--typeset", is_flag=True, help="Run no model: keep the text's own marks and case.")
@click.option("--show", multiple=True, type=click.Choice(["wrong", "stray", "in words"]), help="Print these.")
@reporting_errors
def main(
    corpora: Path,
    split: str,
    languages: list[str],
    sentences: int | None,
    with_figures: bool,
    typeset: bool,
    show: list[str],
) -> None:
    restorer = None if typeset else Restorer(device="cpu", threads=1)
    click.echo("| Language | Words | Figures | Wrong | At most, in 1,000 | Over nine | Written | Strays |")
    click.echo("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    for language in languages:
        every = read_news(corpora, language, split)
        wanted = (said for said in every if not with_figures or any(each.starts_figure for each in said))
        news = list(islice(wanted, sentences))
        said = [each for sentence in news for each in sentence]
        words = restore_live(restorer, news, language) if restorer else restore_typeset(news, language)
        counts = Counter[str]()
        for verdict, at in judge(said, words, language):
            counts[verdict] += 1
            if verdict in show:
                shown = (
                    word.text if word.display is None else word.display
                    for word in words[max(0, at - 4) : at + 8]
                )
                click.echo(f"{verdict} {said[at].value}: {' '.join(filter(None, shown))}", err=True)
        figures, large = (
            counts.total() - counts["stray"],
            counts["right"] + counts["in words"] + counts["wrong"],
        )
        click.echo(
            f"| {language} | {len(said):,} | {figures:,} | {counts['wrong']} "
            f"| {1000 * upper_bound(counts['wrong'], figures):.1f} | {large:,} "
            f"| {counts['right'] / max(1, large):.0%} | {counts['stray']} |"
        )


if __name__ == "__main__":
    main()
