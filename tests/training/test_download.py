"""Building corpora, from small local repositories that git is told to take for GitHub's."""

import io
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from random import Random

import pytest
from click.testing import CliRunner

from support.commands import ROOT, json_lines
from support.training import toy_text, write_recipe
from virgule.model.bundle import Bundle
from virgule_training import cli
from virgule_training.download import __main__ as command
from virgule_training.download import sources
from virgule_training.download.formats import read_documents
from virgule_training.download.sources import public_files

SHIPPED = {source.name: source for source, _ in public_files().values()}
TABLE = sources.TABLE.read_text(encoding="utf-8")
NEWS = """
["en/news"]
repository = "station/news"
commit = "{}"
credit = "The newsroom"
licence = "CC BY 4.0"
files = 'scripts/.*'
dev = 100
aside = 300
train = 1000
more = 200
"""
JINGLE = "This bulletin comes to you live from our studios in the centre of the town."


class Host:
    """Stands in for GitHub, and for the table of sources."""

    def __init__(self, folder):
        self.folder, self.table = folder, folder / "sources.toml"

    def commit(self, name, files):
        for path, text in files.items():
            (self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name / path).write_bytes(text.encode())
        for arguments in ("init", "add .", "commit -m Add", "rev-parse HEAD"):
            done = subprocess.run(["git", *arguments.split()], cwd=self.folder / name, capture_output=True)
        return done.stdout.decode().strip()

    def stand_in(self, source, files):
        """Have the shipped table, but with these files in that source's repository."""
        commit = self.commit(SHIPPED[source].repository, files)
        self.table.write_text(TABLE.replace(SHIPPED[source].commit, commit), encoding="utf-8")


@pytest.fixture
def host(tmp_path, monkeypatch):
    (folder := tmp_path / "host").mkdir()
    (folder / "config").write_text(
        f'[url "{folder.as_uri()}/"]\ninsteadOf = https://github.com/\n'
        "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[user]\nname = Test\nemail = test\n"
    )
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "config"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setattr(sources, "TABLE", (host := Host(folder)).table)
    monkeypatch.chdir(tmp_path)
    public_files.cache_clear()
    yield host
    public_files.cache_clear()


@pytest.fixture
def news(host):
    random = Random(0)
    files = {f"scripts/{day}.txt": f"HEADLINES\n{JINGLE}\n{toy_text('en', 8, random)}" for day in range(60)}
    host.table.write_text(NEWS.format(host.commit("station/news", files)))
    host.commit("station/news", dict.fromkeys(files, "This came after the commit."))


def build(*arguments):
    return CliRunner().invoke(command.main, arguments)


def documents(path):
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return {line["id"]: line.get("text") or line["words"] for line in json_lines(file.read())}


@pytest.mark.usefixtures("news")
def test_a_recipe_trains_in_an_empty_folder_and_credits_what_it_downloaded(encoder, host, tmp_path):
    train, dev = ([{"path": f"en/news.{split}.jsonl.xz", "language": "en"}] for split in ("train", "dev"))
    recipe = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, train, dev=dev)
    done = CliRunner().invoke(cli.main, [str(recipe), "--download"])
    assert done.exit_code == 0, done.output
    assert "The newsroom. Licence: CC BY 4.0" in done.stderr
    assert Bundle.read(tmp_path / "runs/toy/bundle").manifest.name == "toy"
    assert "| The newsroom | CC BY 4.0 |" in (tmp_path / "runs/toy/bundle/README.md").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"en", "host", "r.toml", "runs"}
    assert {path.name for path in (tmp_path / "en").iterdir()} == {"news.dev.jsonl.xz", "news.train.jsonl.xz"}

    shutil.rmtree(host.folder / "station")
    assert CliRunner().invoke(cli.main, [str(recipe), "--download"]).exit_code == 0


@pytest.mark.usefixtures("news")
def test_splits_are_of_the_pinned_commit_share_no_text_and_are_the_same_if_built_alone():
    assert build("all", "en/").exit_code == build("one", "en/news-more").exit_code == 0
    dev, train, more = (documents(f"all/en/news{it}.jsonl.xz") for it in (".dev", ".train", "-more.train"))
    assert documents("one/en/news-more.train.jsonl.xz") == more
    assert len(dev | train | more) == len(dev) + len(train) + len(more)
    for split, quota in ((dev, 100), (train, 1000), (more, 200)):
        assert quota <= len(" ".join(split.values()).split()) < quota + 70
    assert all(text.startswith(JINGLE) for text in dev.values())
    assert not re.search("bulletin|HEADLINES|commit", " ".join((train | more).values()))


@pytest.mark.usefixtures("news")
def test_a_file_that_is_there_is_left_alone(tmp_path):
    (own := tmp_path / "en" / "news.dev.jsonl.xz").parent.mkdir()
    own.write_text("Ours.")
    assert build(".", "en/").exit_code == 0
    assert (own.read_text(), len(list(own.parent.iterdir()))) == ("Ours.", 3)


@pytest.mark.usefixtures("news")
def test_a_mirrors_warning_is_not_given_as_the_cause_of_a_failure(host):
    config = host.folder / "config"
    config.write_text(config.read_text().replace("allowFilter = true", "allowFilter = false"))
    host.table.write_text(host.table.read_text().replace('commit = "', f'commit = "{"1" * 40}" #'))
    assert "not our ref" in build("corpora", "en/").stderr


@pytest.mark.usefixtures("news")
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("station/news", "station/gone", "cannot fetch https://github.com/station/gone"),
        ('commit = "', f'commit = "{"1" * 40}" #', "cannot fetch https://github.com/station/news"),
        ("scripts/", "moved/", "gave no text for"),
        ("en/news", "de/news", "no corpus is called 'en/'"),
    ],
)
def test_a_failure_ends_with_one_line_and_leaves_no_file(old, new, message, host, tmp_path):
    host.table.write_text(host.table.read_text().replace(old, new))
    done = build("corpora", "en/")
    assert (done.exit_code, message in done.stderr.splitlines()[-1]) == (1, True), done.output
    assert list(tmp_path.glob("corpora/*")) == []


def test_ntrex_is_cut_in_thirds_without_its_headlines(host):
    article = ["Snow closes roads.", "Good evening, all.", "A caption with no mark", "Is it snowing?"]
    names = "".join(f"news.{at}\r\n" * len(article) for at in range(9))
    text = "\r\n".join(article * 9) + "\r\n"
    host.stand_in("de/ntrex", {"DOCUMENT_IDS.tsv": names, "NTREX-128/newstest2019-ref.deu.txt": text})
    assert build(".", "de/ntrex").exit_code == 0
    test, dev = (documents(f"de/ntrex.{split}.jsonl.xz") for split in ("test", "dev"))
    assert (len(test), len(dev), test.keys() & dev.keys()) == (3, 3, set())
    assert set(test.values()) == {"Good evening, all. Is it snowing?"}


def test_calls_go_to_the_splits_that_name_them_without_their_tags(host):
    nlp = "token|speaker|ts|endTs|punctuation|case|tags\nYes|0|1|2||UC|[]\n<inaudible>|0|2|3|.|LC|[]\n"
    calls = ("4320211", "4330115", "1")
    host.stand_in("en/earnings21", {f"earnings21/output/google/{call}.nlp": nlp for call in calls})
    assert build(".", "en/earnings21.*google").exit_code == 0
    words = [{"word": "Yes.", "start": 1, "end": 2}]
    assert documents("en/earnings21.test.asr-google.jsonl.xz") == {"4320211": words}
    assert documents("en/earnings21.train.asr-google.jsonl.xz") == {"4330115": words}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(name, text):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        (entry := tarfile.TarInfo(name)).size = len(text.encode())
        archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


PARAGRAPH = '<w:p><w:pStyle w:val="{}"/><w:t>{}</w:t></w:p>'
SPEECHES = {
    "D3Intervinent": "El president.",
    "D3Textnormal": "Bon dia a tothom (Aplaudiments.) i gràcies per ser aquí.",
}
SHEET = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row><row><c t="s"><v>2</v></c></row>'
FILES = {
    "en/iwslt2011": ("a", "it\tO\n's\tO\nlate\tCOMMA\nis\tO\nn't\tO\nit\tQUESTION\n", "it's late, isn't it?"),
    "en/whitehouse": (
        "a.html",
        r"b'<p>Room</p><p>1:05 P.M. EDT<br/>MR. LEE: I\xe2\x80\x99m late. (Laughter.) Q Why?</p><p>END</p>'",
        "I’m late.\nWhy?",
    ),
    "en/senedd": (
        "a.json",
        '{"turns": [{"by": "Chair", "content": "Good morning to you all. See www.x.org. We [sic] begin"}]}',
        "Good morning to you all.",
    ),
    "pt/cpi": ("a.csv", 'nome,fala\nA,"Bom dia, senhores. (Pausa.)"\nB,Sim?', "Bom dia, senhores.\nSim?"),
    "it/wikinews": (
        "a.tsv",
        'Titolo\tO\n\nL\'\tO\nacqua\tO\n,\tO\n"\tO\nbene\tO\n"\tO\n.\tO\n',
        'L\'acqua, "bene".',
    ),
    "pl/kpwr": (
        "a.iob",
        "-DOCSTART FILE blogi/1\nZrobił\ta\tpraet\nby\ta\tqub\nm\ta\taglt\nto\ta\tsubst\n.\t.\tinterp\n",
        "Zrobiłbym to.",
    ),
    "gl/parlamento": (
        "a.xml",
        "<u><seg>Moitas grazas <note>Aplausos.</note> a todos os galegos e ás galegas.</seg>"
        "<seg>Yo no estoy de acuerdo con usted y hoy lo quiero decir muy claro.</seg></u>",
        "Moitas grazas a todos os galegos e ás galegas.",
    ),
    "ca/parlament": (
        "a.docx",
        zipped({"word/document.xml": "".join(map(PARAGRAPH.format, SPEECHES, SPEECHES.values()))}),
        "Bon dia a tothom i gràcies per ser aquí.",
    ),
    "gl/press": (
        "a.xlsx",
        zipped(
            {
                "xl/sharedStrings.xml": "<sst><si>Chove.</si><si>OK</si><si>Mal feita.</si></sst>",
                "xl/worksheets/sheet1.xml": f"<sheet>{SHEET}</sheet>",
            }
        ),
        "Chove.",
    ),
    "gl/ctg": (
        "a.tar.gz",
        tarred("a/SLI.tsv", "\tN\n".join("A auga ( doce ) baixa dende_o monte .".split())),
        "A auga (doce) baixa dende o monte.",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_speech_of_each_format_is_kept(name):
    path, content, text = FILES[name]
    content = content.encode() if isinstance(content, str) else content
    assert [document["text"] for document in read_documents(path, content, SHIPPED[name])] == [text]


def test_every_source_is_pinned_and_in_the_docs():
    docs = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    assert all(re.fullmatch("[0-9a-f]{40}", source.commit) for source in SHIPPED.values())
    assert {it.repository for it in SHIPPED.values() if it.repository not in docs} == set()
