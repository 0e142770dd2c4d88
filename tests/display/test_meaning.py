"""Values and negations of bare words, as revisions and scripts ask about them."""

import random

import pytest

from virgule.display import changes_meaning, is_negation, rest_of, same_value


def rows(table):
    return [tuple(map(str.strip, line.split("|"))) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("language", "spoken", "figure", "rest"),
    rows("""
        en | two                  | 2           |
        en | two                  | 200         | hundred
        en | two                  | 20          | None
        en | three                | 200         | None
        en | two thousand         | 2,356       | three hundred fifty six
        en | two hundred and      | 253         | fifty three
        en | a hundred            | 150,000     | fifty thousand
        en | two thousand         | 2,100       | one hundred
        en | seventy              | 74%         | four percent
        en | seventy four percent | 74%         |
        en | seventy four per     | 74%         | cent
        en | three                | 3.5         | point five
        en | three point          | 3.25%       | two five percent
        en | three point two      | 3.25        | five
        en | twenty               | 2024        | twenty four
        en | twenty twenty        | 2024        | four
        en | nineteen             | 1905        | oh five
        en | twelve               | 1,200       | hundred
        en | two                  | $2.50       | dollars fifty
        en | two dollars          | $2.50       | fifty
        en | two point            | £2.5m       | five million pounds
        en | five                 | $5 million  | million dollars
        en | ten                  | 10:30       | thirty
        en | nine nine            | 999         | nine
        en | seven                | 7,004,021,000 | billion four million twenty one thousand
        de | zwei                 | 22          | und zwanzig
        de | zweihundert          | 200.000     | tausend
        fr | quatre               | 97          | vingt dix sept
        fr | cent                 | 171         | soixante et onze
        es | dos                  | 2.000.150   | millones ciento cincuenta
        es | dos                  | 200         | None
        es-MX | dos               | 2,000       | mil
        it | due                  | 2000        | mila
        nl | drie                 | 3,5%        | komma vijf procent
        pt | duzentos             | 253         | e cinquenta e três
        ca | dos                  | 200         | cents
        gl | trinta               | 35          | e cinco
        pl | pięć                 | 5000        | tysięcy
        pl | dwa                  | 2300        | tysiące trzysta
        cy | dau                  | 200         | None
    """),
)
def test_the_rest_of_a_number_is_spelled_out(language, spoken, figure, rest):
    assert rest_of(spoken.split(), figure, language) == (None if rest == "None" else rest.split())


@pytest.mark.parametrize(
    ("language", "first", "second", "verdict"),
    rows("""
        en | 17:45       | seventeen forty five                   | same
        en | 10:00       | ten o'clock                            | same
        en | £2.5m       | two point five million pounds          | same
        en | £2.5m       | two and a half million pounds          | same
        en | 1.5 million | a million and a half                   | same
        en | 2,500,000   | 2.5 million                            | same
        en | 2025-26     | twenty twenty five to twenty six       | same
        en | 3%          | three per cent                         | same
        en | a1(m)       | a one m                                | same
        en | 1905        | nineteen oh five                       | same
        en | $2.50       | two dollars and fifty cents            | same
        en | 21st        | twenty first                           | same
        en | -3          | minus three                            | same
        en | 0.4         | point four                             | same
        en | 100m        | a hundred metres                       | same
        en | 3-0         | three nil                              | same
        en | oh well     | a well                                 | same
        en | 3           | minus three                            | other
        en | 40 dead     | fifty dead                             | other
        en | 2.5         | twenty five                            | other
        en | 2-1         | twenty one                             | other
        en | two one     | twenty one                             | other
        en | £5          | five dollars                           | other
        en | £2.5bn      | two point five million pounds          | other
        en | two         | to                                     | other
        de | 25.000      | fünfundzwanzigtausend                  | same
        de | ein haus    | das haus                               | same
        de | 1 prozent   | ein prozent                            | same
        fr | 2,5 %       | deux virgule cinq pour cent            | same
        fr | 25 000      | vingt-cinq mille                       | same
        it | l'80%       | l'ottanta per cento                    | same
        es | 2,500       | dos mil quinientos                     | other
        es-MX | 2,500    | dos mil quinientos                     | same
        en | 0-0         | nil nil                                | same
        de | 3           | dritten                                | same
        fr | 1er         | premier                                | same
        pl | 2,5 mln zł  | dwa i pół miliona złotych              | same
        pl | 42-letniego | czterdziestodwuletniego                | same
        cy | 25          | 25                                     | same
    """),
)
def test_values_are_compared_however_they_are_written(language, first, second, verdict):
    assert same_value(first.split(), second.split(), language) == (verdict == "same")
    assert same_value(second.split(), first.split(), language) == (verdict == "same")


@pytest.mark.parametrize(
    ("language", "before", "after", "verdict"),
    rows("""
        en | will resign     | will not resign   | changed
        en | can             | can't             | changed
        en | fifteen dead    | fifty dead        | changed
        en | we can          | we cant           | changed
        en | it is legal     | it is illegal     | changed
        pl | jest winny      | jest niewinny     | changed
        de | einen fehler    | keinerlei fehler  | changed
        en | millions        | billions          | changed
        en | a million       | half a million    | changed
        en | five percent    | .5%               | changed
        en | fifty pence     | £50               | changed
        en | six a m         | 6pm               | changed
        en | six a m         | 6am               | same
        en | two and a half  | 2.5               | same
        en | to the house    | into the house    | same
        en | will not        | won't             | same
        en | the two men     | a 2 man           | same
        fr | il est là       | il n'est pas là   | changed
        fr | il est pas là   | il n'est pas là   | same
        pl | to jest         | to nie jest       | changed
    """),
)
def test_only_a_negation_or_a_value_changes_the_meaning(language, before, after, verdict):
    assert changes_meaning(before.split(), after.split(), language) == (verdict == "changed")


@pytest.mark.parametrize("language", ["en", "fr", "pl", "cy"])
def test_any_words_have_the_value_of_themselves_and_a_rest_keeps_the_figures(language):
    soup = (
        "a un two vingt sto point and million dollars euro minus 0 07 -3 2.5 1,2,3 $5 £2m 17:45 % - ٣".split()
    )
    soup.append("9" * 40)
    rng = random.Random(language)
    for _ in range(150):
        words, figure = rng.choices(soup, k=rng.randint(1, 6)), rng.choice(soup)
        assert same_value(words * 3, words * 3, language)
        rest = rest_of(words, figure, language)
        assert rest is None or same_value([*words, *rest], [figure], language), (words, figure, rest)


def test_a_negation_belongs_to_its_language():
    assert is_negation("no", "es")
    assert not is_negation("no", "pt")
