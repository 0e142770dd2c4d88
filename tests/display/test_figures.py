"""What `news` writes for spoken figures, whether the words come one at a time or all at once.

The model is scripted and adds no marks, so the only marks are those that a case brings. A `/` is a pause.
"""

from itertools import pairwise

import pytest

from support.messages import Live, final, timed
from support.models import Script
from virgule.display import continues_number
from virgule.display.numerals import is_number
from virgule.display.vocabulary import vocabulary_of
from virgule.text.languages import CONVENTIONS, SHIPPED_LANGUAGES

WRITTEN = {
    "en": """
        one point five to two million dollars       | 1.5 to $2 million
        England won nineteen eighteen               | England won 19-18
        we ended twenty nineteen well               | we ended 2019 well
        a million and a half pounds                 | £1.5 million
        nine pounds, ninety nine a month            | £9.99 a month
        a five hundred pound bomb                   | a 500 pound bomb
        she lost twenty pounds on the diet          | she lost 20 pounds on the diet
        thirty nine point nine p a litre            | 39.9p a litre
        on the a one six seven                      | on the A167
        the twenty twenty five twenty six year      | the 2025-26 year
        the seventeen, forty five to london         | the 17:45 to london
        second quarter twenty twenty                | second quarter 2020
        king charles the third spoke                | king Charles III spoke
        won six four three, six seven five          | won 6-4, 3-6, 7-5
        three hundred and forty two complaints      | 342 complaints
        a hundred and fifty thousand homes          | 150,000 homes
        two million three hundred thousand          | 2,300,000
        fifteen hundred people                      | 1,500 people
        two thousand, three hundred people          | 2,300 people
        twenty-one people and forty-two percent     | 21 people and 42%
        clauses two, seven, eight, ten, eleven, twenty | clauses two, seven, eight, 10, 11, 20
        ten, twenty, thirty                         | 10, 20, 30
        nine out of ten                             | nine out of 10
        oh twenty people came                       | oh 20 people came
        three point one four, one five nine         | 3.14159
        one point two million people                | 1.2 million people
        three point seventy five percent            | 3.75%
        nought point four per cent                  | 0.4%
        point five percent                          | 0.5%
        at one point five percent                   | at 1.5%
        two and a quarter per cent                  | 2.25%
        a two point five billion pound package      | a £2.5 billion package
        two and a half million pounds               | £2.5 million
        one thousand two hundred dollars a year     | $1,200 a year
        a million people and a billion dollars      | a million people and $1 billion
        a hundred pound fine                        | a £100 fine
        five dollars and fifty cents                | $5.50
        ten pounds fifty a week                     | £10.50 a week
        a dollar fifty a gallon, not a dollar       | $1.50 a gallon, not a dollar
        twelve point five euros                     | €12.50
        fifty cents or forty p                      | 50 cents or 40p
        it weighs ten pounds                        | it weighs 10 pounds
        twelve euro zone states                     | 12 euro zone states
        minus three degrees celsius                 | -3°C
        plus or minus three percent                 | plus or minus 3%
        five miles and five mm of rain              | 5 miles and 5 mm of rain
        sixty to seventy miles an hour              | 60 to 70 mph
        between five and ten percent                | between 5 and 10%
        five to ten million dollars                 | $5 to $10 million
        between two hundred and three hundred       | between 200 and 300
        three hundred and twelve to two hundred and ninety eight | 312 to 298
        sank in nineteen twelve                     | sank in 1912
        from twenty twenty to twenty twenty one     | from 2020 to 2021
        nineteen oh five and twenty twenty-four     | 1905 and 2024
        in ten sixty six                            | in 1066
        two thousand and nine and two thousand cars | 2009 and 2,000 cars
        the nineteen eighties and the nineties      | the 1980s and the nineties
        in twenty twenty, one in five               | in 2020, one in five
        in twenty twenty / one in five              | in 2020 one in five
        twenty twenty first quarter                 | 2020 first quarter
        march twenty sixth twenty twenty six        | March 26, 2026
        june thirty twenty twenty                   | June 30, 2020
        on may first                                | on May 1st
        on october the fifth                        | on October 5th
        the third of June nineteen ninety nine      | the 3rd of June 1999
        the twenty first century                    | the 21st century
        her one hundred and first race              | her 101st race
        the forty second president                  | the 42nd president
        two thirds of voters                        | two-thirds of voters
        five sixteenths                             | 5/16
        at ten thirty a m                           | at 10:30 a.m.
        nine oh five p.m. and seven pm              | 9:05 p.m. and 7 p.m.
        at eleven forty five                        | at 11:45
        six fifteen in the morning                  | 6:15 in the morning
        at eighteen thirty                          | at 18:30
        six o'clock                                 | 6 o'clock
        arsenal beat chelsea two one at home        | arsenal beat chelsea 2-1 at home
        a one one draw                              | a 1-1 draw
        three nil                                   | 3-0
        she won six four, six three                 | she won 6-4, 6-3
        dial nine nine nine                         | dial 999
        oh eight hundred one two three four five six | 0800123456
        oh two oh / seven nine four six / oh nine five eight | 020 7946 0958
        call one double five two                    | call 1552
        the b b c's man in the u k                  | the BBC's man in the UK
        a b b c reporter                            | a BBC reporter
        the f b i and the c i a a year ago          | the FBI and the CIA a year ago
        in the u k a year ago                       | in the UK a year ago
        r and d in q three twenty twenty            | R&D in Q3 2020
        covid nineteen and the g seven              | COVID-19 and the G7
        h five n one on the m twenty five           | H5N1 on the M25
        five g                                      | 5G
        a sixty five year old man                   | a 65-year-old man
        go to bbc dot co dot uk slash news for more | go to bbc.co.uk/news for more
        w w w dot b b c dot co dot u k forward slash news | www.bbc.co.uk/news
        jo dot bloggs at example dot com            | jo.bloggs@example.com
        email us at news at bbc dot co dot uk       | email us at news@bbc.co.uk
        find us at bbc dot com                      | find us at bbc.com
        2.5 billion pounds or 3.8 percent           | £2.5 billion or 3.8%
        on march third two thousand people marched  | on March 3rd 2,000 people marched
        on november five                            | on November 5
        the third to the fifth of May               | the 3rd to the 5th of May
        four and three quarter percent              | 4.75%
        one pound oh nine a loaf                    | £1.09 a loaf
        five foot ten and two metres thirty tall    | 5 foot 10 and 2.30 m tall
        negative ten degrees or twenty degrees c    | -10 degrees or 20°C
        a two all draw                              | a 2-2 draw
        m i five and an a k forty seven             | MI5 and an AK-47
        on the a one m and on i ninety five         | on the A1(M) and on I-95
        an Airbus a three twenty                    | an Airbus A320
        after World War two                         | after World War II
        the under twenty ones                       | the under 21s
        oh three hundred one two three four five six seven | 03001234567
    """,
    "fr": """
        à huit heures deux hommes                   | à 8 h deux hommes
        à dix-neuf heures trente                    | à 19 h 30
        le premier mars et le trois mai             | le 1er mars et le 3 mai
        le pape Léon quatorze                       | le pape Léon XIV
        la s n c f a dit                            | la SNCF a dit
        sur l'a soixante-trois                      | sur l'A63
        Lens a battu Nice trois à deux              | Lens a battu Nice 3-2
        moins deux degrés, au moins vingt degrés    | -2 degrés, au moins 20 degrés
        son vingt-deuxième titre                    | son 22e titre
        le vingt et unième siècle                   | le XXIe siècle
        trois cent quarante-deux plaintes           | 342 plaintes
        quatre vingt dix sept pour cent             | 97 %
        soixante et onze mille personnes            | 71 000 personnes
        zéro virgule sept pour cent                 | 0,7 %
        trois virgule vingt-cinq                    | 3,25
        en mille neuf cent quatre-vingt-quatre      | en 1984
        deux virgule cinq millions d'euros          | 2,5 millions d'euros
        douze euros cinquante par mois              | 12,50 € par mois
        entre vingt et trente pour cent             | entre 20 et 30 %
        zéro six douze trente-quatre cinquante-six soixante-dix-huit | 06 12 34 56 78
        du premier au trois mai                     | du 1er au 3 mai
        les sept et huit mai                        | les 7 et 8 mai
        moins cinq à moins dix degrés               | -5 à -10 degrés
        entre moins deux et trois degrés            | entre -2 et 3 degrés
        Lyon gagne trois zéro à Nice                | Lyon gagne 3-0 à Nice
        le score de deux à deux                     | le score de 2-2
        battu deux buts à un par Lens               | battu 2 buts à 1 par Lens
        le roi Albert premier et Napoléon trois     | le roi Albert Ier et Napoléon III
        la cinquième République et le quarante-neuf trois | la Ve République et le 49.3
        un mètre quatre-vingts de haut              | 1,80 m de haut
        vingt et un candidats                       | 21 candidats
    """,
    "es": """
        visite elpais punto es o rtve punto es      | visite elpais.es o rtve.es
        el tres de marzo a las ocho y media         | el 3 de marzo a las 8:30
        el dos con ocho por ciento                  | el 2,8 %
        el rey Alfonso trece, del siglo veinte      | el rey Alfonso XIII, del siglo XX
        ganó tres a dos en la a cuarenta y nueve    | ganó 3-2 en la A-49
        la vigésima segunda edición                 | la 22.ª edición
        los veinte primeros, en treinta segundos    | los 20 primeros, en 30 segundos
        la o n u y la u e                           | la ONU y la UE
        dos mil quinientos millones de euros        | 2500 millones de euros
        un tres coma cinco por ciento más           | un 3,5 % más
        treinta y cinco mil personas                | 35.000 personas
        en mil novecientos noventa y ocho un hombre | en 1998 un hombre
        veintiún euros con cincuenta por día        | 21,50 € por día
        a las veinte treinta horas                  | a las 20:30 horas
        el uno uno dos                              | el 112
        del uno al cinco de junio                   | del 1 al 5 de junio
        a las veinte horas treinta                  | a las 20:30
        entre los dos y los cinco grados            | entre los 2 y los 5 grados
        de menos dos a cinco grados                 | de -2 a 5 grados
        tres mil millones y medio                   | 3000 millones y medio
        treinta y un soldados                       | 31 soldados
        treinta y tantos mil euros                  | 30 y tantos mil euros
        en el siglo quinto, medio siglo diez años   | en el siglo V, medio siglo 10 años
        la m treinta y la a p siete                 | la M-30 y la AP-7
        el once m, la covid diecinueve y el g, veinte | el 11-M, la COVID-19 y el G20
        un metro ochenta y cinco de altura          | 1,85 m de altura
    """,
    "de": """
        um acht uhr zwei Männer                     | um 8 Uhr zwei Männer
        um acht uhr zwanzig Ortszeit                | um 8:20 Uhr Ortszeit
        am dritten märz um achtzehn uhr dreißig     | am 3. März um 18:30 Uhr
        ihren zwei hundert fünfzigsten Geburtstag   | ihren 250. Geburtstag
        eine hundert Jahre alte Eiche               | eine 100 Jahre alte Eiche
        die c d u auf der a sieben                  | die CDU auf der A7
        ein zweiundvierzigjähriger Mann             | ein 42-jähriger Mann
        mit drei zu zwei bei minus zwei Grad        | mit 3:2 bei -2 Grad
        zwischen acht und zwölf Grad                | zwischen 8 und 12 Grad
        dreihundertzweiundvierzig Brücken           | 342 Brücken
        neunzehnhundertneunundachtzig               | 1989
        zweitausend vierundzwanzig                  | 2024
        zwei komma fünf Millionen Euro              | 2,5 Millionen Euro
        ein Prozent oder zwölf Euro fünfzig,        | 1 % oder 12,50 €,
        eins eins zwei                              | 112
        vom dritten bis zum fünften Mai             | vom 3. bis zum 5. Mai
        am dritten zehnten neunzehnhundertneunzig   | am 3.10. 1990
        neun Euro, neunundneunzig im Monat          | 9,99 € im Monat
        elf Spieler, ein fünfundzwanzig Jähriger    | 11 Spieler, ein 25-jähriger
        es endete zwei null für Bremen              | es endete 2:0 für Bremen
        ein Meter achtzig groß                      | 1,80 m groß
    """,
    "it": """
        nel duemila e ventiquattro                  | nel 2024
        il due giugno alle venti e trenta           | il 2 giugno alle 20:30
        papa Leone quattordicesimo                  | papa Leone XIV
        ha vinto due a uno con meno tre gradi       | ha vinto 2-1 con -3 gradi
        l'ottanta per cento                         | l'80%
        nel duemilaventiquattro                     | nel 2024
        centottantotto euro                         | 188 €
        due milioni e trecentomila                  | 2.300.000
        tre virgola zero cinque                     | 3,05
        uno uno otto                                | 118
        dal tre al cinque giugno all'una e trenta   | dal 3 al 5 giugno all'1:30
        tra i venti e i venticinque gradi           | tra i 20 e i 25 gradi
        da venti a venticinque gradi                | da 20 a 25 gradi
        un euro e ottanta al litro                  | 1,80 € al litro
        finisce due zero per la Roma                | finisce 2-0 per la Roma
    """,
    "nl": """
        om acht uur twee mannen                     | om 8 uur twee mannen
        op drie maart om acht uur dertig            | op 3 maart om 8.30 uur
        de v v d op de a twee                       | de VVD op de A2
        won met drie één de twaalfde keer           | won met 3-1 de 12e keer
        tweeëntwintig komma vijf procent            | 22,5%
        negentienhonderdvijfenveertig               | 1945
        vijftien euro                               | € 15
        bel één één twee                            | bel 112
        van drie tot en met vijf mei                | van 3 tot en met 5 mei
        speelde één één gelijk                      | speelde 1-1 gelijk
        een vijfentwintig jarige vrouw              | een 25-jarige vrouw
    """,
    "pt": """
        acesse globo ponto com hoje                 | acesse globo.com hoje
        dois ponto cinco por cento                  | 2,5%
        cinco de março às onze e trinta             | 5 de março às 11:30
        no século vinte e um                        | no século XXI
        dois milhões e quinhentos mil               | 2.500.000
        em mil novecentos e noventa e nove          | em 1999
        vinte e cinco vírgula três por cento        | 25,3%
        cinquenta reais                             | R$ 50
        às vinte e trinta horas                     | às 20:30 horas
        um nove dois                                | 192
        de dois a cinco de junho                    | de 2 a 5 de junho
        às vinte horas e trinta, ao meio-dia e quinze | às 20:30, ao 12:15
        ficou no zero a zero na b r cento e um,     | ficou no 0-0 na BR-101,
        no século vinte e um houve guerras          | no século XXI houve guerras
    """,
    "ca": """
        l'onze de setembre a les deu i vint         | l'11 de setembre a les 10.20
        uns deu mil euros en deu anys               | uns 10.000 € en 10 anys
        dos-cents vint-i-tres incendis              | 223 incendis
        el dos mil vint-i-dos                       | el 2022
        deu per cent o tres coma cinc euros         | 10 % o 3,50 €
        u u dos                                     | 112
        del tres al cinc de maig a les vint hores trenta | del 3 al 5 de maig a les 20.30
        deu detinguts                               | 10 detinguts
    """,
    "gl": """
        o doce de maio ás nove e media              | o 12 de maio ás 9:30
        o b n g ten doce votos                      | o BNG ten 12 votos
        douscentos cincuenta e tres incendios       | 253 incendios
        en dous mil vinte e catro                   | en 2024
        catro coma dous por cento ou dez euros      | 4,2 % ou 10 €
        cero seis un                                | 061
        do tres ao cinco de maio na a p nove        | do 3 ao 5 de maio na AP-9
        doce barcos                                 | 12 barcos
    """,
    "pl": """
        o drugiej trzydzieści                       | o 2:30
        jako pierwsza dwadzieścia pięć firm         | jako pierwsza 25 firm
        piątego maja o osiemnastej trzydzieści      | 5 maja o 18:30
        dwa i pół miliona złotych                   | 2,5 miliona złotych
        cztery złote trzydzieści dwa grosze         | 4,32 zł
        pokonała Legię trzy do dwóch                | pokonała Legię 3:2
        dwudziesty pierwszy wiek                    | XXI wiek
        numer alarmowy to jeden jeden dwa           | numer alarmowy to 112
        w dwa tysiące dwudziestym czwartym roku     | w 2024 roku
        dwadzieścia pięć tysięcy złotych            | 25 000 zł
        trzy przecinek pięć procent                 | 3,5%
        milion sto tysięcy osób                     | 1 100 000 osób
        dla czterdziestu dwóch osób                 | dla 42 osób
        od trzeciego do piątego maja                | od 3 do 5 maja
        cztery i siedem dziesiątych procent         | 4,7%
        wygrała trzy zero z Litwą                   | wygrała 3:0 z Litwą
        w dwutysięcznym roku                        | w 2000 roku
        dwadzieścia letnich obozów                  | 20 letnich obozów
    """,
}

UNCHANGED = {
    "en": """
        at one point forty percent of homes
        in twenty twenty two thirds of voters
        in nineteen eighty / four the war
        ages seventeen eighteen
        no one knows which one of them took the second one at one point
        three people were hurt and hundreds of homes lost power
        wait a second
        half past twelve
        two million three
        a twenty second delay
        at one point two men ran
        half a million pounds
        a few hundred thousand dollars
        a million miles away
        two and a half years
        twenty to thirty thousand people
        seventy seventy five percent
        twenty thirty people
        twenty / five people
        two hundred, five people
        twenty. Five people
        in twenty twenty one in five homes
        it costs nineteen ninety nine
        trading at two fifty
        ten pounds twenty years ago
        twenty four seven hundred
        three two one go
        five million twenty percent of it abroad
        two quarters of growth
        a tenth of them
        you may first want
        plan b i think
        it was a a mess
        the dot com bubble
        in 2020 it cost $5 million, or 1,200 each, at 10:30
        twenty twenty four's budget
        a hundred and twenty second clip
        at twenty five to nine
        at ten to six
        the second World War two men
    """,
    "fr": """
        un vélo neuf
        un million de personnes
        quelques pour cent
        mille mercis
        trois virgule quatorze, quinze,
        trois milliards deux cette année
        sept virgule deux un an plus tôt
        en deux mille un avion
        un pique-nique
        les années soixante et un homme
        le pape Clément quatorze
    """,
    "es": """
        el primer punto es que
        a las ocho veinte policías
        escribió Barcelona trece (mil novecientos noventa y siete)
        mil gracias a un amigo en el metro
        entre treinta y cinco
        subió una décima
        b y c
        los años ochenta y un joven
        la once y el once titular
        un siglo dos guerras
    """,
    "de": """
        im Jahr zweitausend drei Viertel
        ein Mann gab acht
        mehrere hunderttausend Leute
        zwischen acht und zwanzig Grad
        die deutsche Elf
        dreieinhalb tausend Euro
    """,
    "it": """
        un centesimo di euro
        papa Leone secondo fonti vaticane
        sei tu che temi i venti forti
        tu sei cento volte
        dai cinquanta ai centomila euro
        venti a cento chilometri orari
    """,
    "nl": "een van de twee\ntussen de vijf en twintig jaar\ntussen de twintig en dertigduizend\nhalf twaalf\n"
    "de zege drie zes zes één zes drie zeven zes\ntoen zes vier zes drie\n"
    "nummer zeven was het drie zes zes één zes drie zeven zes",
    "pt": """
        um grande ponto com a equipa
        o rei Carlos sexta feira
        em dois mil e vinte e dois mil e vinte e um
        um homem e uma mulher
        os três reais motivos
        um milhão e duzentos
        mil quatrocentos e vinte e sete mil milhões
        marcou um ponto dois minutos depois
    """,
    "ca": """
        deu ser nou
        el govern deu mil euros
        un nou cent per cent elèctric
        la dècada dels noranta un altre cop
    """,
    "gl": """
        unha vez
        auga doce
        Afonso décimo
        en dous mil e quince por cento e vinte millóns
    """,
    "pl": """
        dwa złote i trzy srebrne medale
        król Karol pierwszy raz
        kilka tysięcy osób
        pół miliona złotych
        trzy złote medale
        między dwa a trzy tysiące
        ćwierć tysiąca złotych
        Ludwik czternasty
    """,
}


def cases(tables):
    lines = [(language, line) for language, table in tables.items() for line in table.strip().splitlines()]
    return [pytest.param(language, *map(str.strip, line.split("|"))) for language, line in lines]


def shown(language, text):
    """What is shown for the text, checked to be the same live and in one go. Any space counts as a space."""
    model = Script()
    model.language_ids = dict.fromkeys(CONVENTIONS, 1)
    words = timed(f"so {text} yes")
    results = []
    for hypotheses in ([final([word]) for word in words], [final(words, close=True)]):
        live = Live(model, language=language, display="news", keep_marks=True).push(*hypotheses).close()
        results.append(" ".join(live.text.split()[1:-1]))
    assert results[0] == results[1]
    return results[0]


@pytest.mark.parametrize(("language", "spoken", "written"), cases(WRITTEN))
def test_figures_are_written_as_a_newsroom_writes_them(language, spoken, written):
    assert shown(language, spoken) == written


@pytest.mark.parametrize(("language", "spoken"), cases(UNCHANGED))
def test_what_is_no_figure_or_is_in_doubt_stays_as_it_is(language, spoken):
    assert shown(language, spoken) == spoken.replace(" / ", " ")


@pytest.mark.parametrize(
    ("tag", "spoken", "written"),
    [
        ("es-ES", "veinticinco mil dólares, dos coma cinco", "25.000 $, 2,5"),
        ("es-MX", "veinticinco mil dólares, dos punto cinco", "US$25,000, 2.5"),
        ("es_us", "veinticinco mil dólares", "$25,000"),
        ("pt-BR", "vinte mil euros", "€ 20.000"),
        ("pt-PT", "vinte mil euros", "20 000 €"),
        ("de-x-unknown", "zwanzigtausend", "20.000"),
    ],
)
def test_a_region_has_its_own_notation(tag, spoken, written):
    assert shown(tag, spoken) == written


@pytest.mark.parametrize(("language", "spoken"), [("it", "l'u e"), ("pt", "a u e"), ("gl", "a u e")])
def test_letters_that_end_in_a_conjunction_can_be_the_last_words_heard(language, spoken):
    model = Script()
    model.language_ids = dict.fromkeys(CONVENTIONS, 1)
    assert Live(model, language=language, display="news").speak(spoken).close().text.endswith("UE.")


def test_every_language_has_cases():
    assert WRITTEN.keys() == UNCHANGED.keys() == SHIPPED_LANGUAGES


def test_captions_can_tell_where_a_spoken_number_goes_on():
    words = "a two point five billion pound package and one man".split()
    joined = [pair for pair in pairwise(words) if continues_number(*pair, "en")]
    assert [first for first, _ in joined] == ["two", "point", "five", "billion"]
    assert is_number("dreihundertzwei", vocabulary_of("de"))
    assert not is_number("und", vocabulary_of("de"))
