"""The recipe: one TOML file that says everything about a run. docs/training.md lists its keys."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from virgule.errors import InputError, quoted
from virgule.storage import check_version
from virgule.text.languages import SHIPPED_LANGUAGES, known_language
from virgule_training.download.sources import public_files

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("recipes")
MIXES = Path(__file__).with_name("mixes")

Share = Annotated[float, Field(ge=0, le=1)]
Language = Annotated[str, AfterValidator(known_language)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Source(_Table):
    """Punctuated text: a file, or a pattern such as `archive/*.srt`, relative to the corpus folder."""

    path: str
    language: Language
    weight: PositiveFloat = 1.0
    turns: bool = False
    """A new line is a new speaker, not just a new paragraph."""
    times: bool = True
    """Use the file's word times, and lend its pauses to untimed text."""
    hypotheses: str | None = None
    """What a recogniser heard, to take word times from: a file, or a folder with one for each source file."""
    words: Literal["written", "recognised"] = "written"
    """Whose words to learn from: the text's own, or those of `hypotheses` with the text's marks."""
    credit: str = ""
    licence: str = ""

    @model_validator(mode="before")
    @classmethod
    def _is_credited(cls, keys: Any) -> Any:
        """A public corpus has the credit and licence of its source."""
        if isinstance(keys, dict) and (known := public_files().get(str(keys.get("path")))):
            return {"credit": known[0].credit, "licence": known[0].licence} | keys
        return keys

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if self.words == "recognised" and not self.hypotheses:
            raise ValueError('words = "recognised" needs hypotheses to take them from')
        return self

    @property
    def title(self) -> str:
        """What its scores are listed under."""
        heard = f" as heard in {self.hypotheses}" if self.words == "recognised" else ""
        return self.path + heard + ("" if self.times else " without times")


class ModelSettings(_Table):
    encoder: str | None = None
    """A BERT, RoBERTa, XLM-R or DistilBERT encoder, by hub name or folder."""
    bundle: str | None = None
    """A bundle to go on from. `encoder` is then only a source of further pieces for its vocabulary."""
    licence: str = ""
    vocabulary_size: PositiveInt | None = None
    """Keep only this many pieces: those that the sources use most."""
    label_percentile: Annotated[float, Field(ge=0, le=100)] = 99
    """The share of each language's marks that the label set covers. 0 gives the basic set."""
    labels: Literal["induced", "speech", "12-class"] = "induced"
    extra_labels: list[Annotated[str, Field(pattern=r"^[.,;:!?…–]+$")]] = []
    """Marks to learn however rare they are, such as `!`."""
    split_words: bool = False
    """Cut words at every character that is no letter or digit, and learn those characters as labels."""
    adapter_rank: NonNegativeInt | None = None
    """Freeze the layers' matrices and learn changes of this rank, which is faster on a CPU. 0 is none."""

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if not self.encoder and not self.bundle:
            raise ValueError("name an encoder or a bundle to start from")
        return self


class TeacherSettings(_Table):
    model: str
    """A bundle, or the work folder of a run."""
    weight: Share = 0.7
    """The teacher's part of the loss. The rest is the text's own marks and capitals."""
    lookahead_words: NonNegativeInt = 0
    """Words after the student's window that the teacher sees."""
    context_words: NonNegativeInt = 0
    """Words before it."""
    batches: PositiveInt | None = None
    """How many different batches the run has. Later steps read them again."""


class BackTranslation(_Table):
    language: Language
    there: str
    """A Marian model from `language` into any other, by hub name or folder."""
    back: str
    there_prefix: str = ""
    """Such as `>>eng<<`, for a model that translates into several languages."""
    back_prefix: str = ""
    sentences: PositiveInt = 2000
    share: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """Their part of the language's windows."""


class Augment(_Table):
    word_errors: Share = 0.04
    """Words inserted, deleted or substituted."""
    recogniser_errors: Share = 0.0
    """Passages that are given a real recogniser's errors, as the sources with recognised words show them."""
    spelled_numbers: Share = 0.3
    """Passages whose numbers are written out."""
    untimed: Share = 0.35
    """Passages shown without times."""
    questions: Share = 0.05
    """Windows chosen because they end near one of `sought_marks`."""
    sought_marks: Annotated[str, Field(pattern=r"^[?!:]+$")] = "?"
    windows_per_passage: PositiveInt = 1
    """Windows cut from each passage. Several share its cost, so that the cores keep up with a GPU."""
    back_translation: list[BackTranslation] = []


class Training(_Table):
    steps: NonNegativeInt | None = None
    """0 only scores a bundle on the test sources."""
    minutes: PositiveFloat | None = None
    batch_tokens: Annotated[int, Field(ge=64)] = 1024
    window_tokens: Annotated[list[Annotated[int, Field(ge=16)]], Field(min_length=1)] = [24, 32, 32, 48, 64]
    learning_rate: PositiveFloat = 1e-4
    head_learning_rate: PositiveFloat = 2e-3
    warm_up: Share = 0.03
    decay: Share = 0.6
    """The last share of the budget, over which the learning rate falls to zero."""
    dropout: Share = 0.0
    average_with_start: Share = 0.0
    """The starting bundle's share in each exported weight. The rest is the trained network's."""
    dev_every_steps: PositiveInt = 500
    dev_windows: PositiveInt = 200
    test_words: PositiveInt = 30_000
    """A longer test source is scored on the opening of each document."""

    @model_validator(mode="after")
    def _has_one_budget(self) -> Self:
        if (self.steps is None) == (self.minutes is None):
            raise ValueError("give the budget as either steps or minutes")
        return self


class GateSettings(_Table):
    """The tiny model that decides plain words without the encoder."""

    words: NonNegativeInt = 4_000_000
    """How many to draw from the train sources. 0 keeps the starting bundle's gate as it is."""
    epochs: PositiveInt = 2
    mark_threshold: Share | None = None
    """How likely its choice of no mark, or of a comma, must be for it to decide a word."""
    case_threshold: Share | None = None
    """The same for the word's case."""


class Recipe(_Table):
    format_version: Literal[1]
    name: Annotated[str, Field(pattern=r"^\w[\w .+-]*$")]
    file: str = ""
    """What the recipe was asked for as, which `load_recipe` notes for the card."""
    version: str = "1.0"
    description: str = ""
    weaknesses: list[str] = []
    """For the model card."""
    seed: NonNegativeInt = 0
    model: ModelSettings
    teacher: TeacherSettings | None = None
    gate: GateSettings | Literal[False] | None = None
    """Left out, it gives a gate to a bundle that is fine-tuned, and to no other."""
    word_lists: dict[Language, str] = {}
    """The file of each language that Virgule itself lacks."""
    training: Training
    augment: Augment = Augment()
    train: list[Source] = []
    dev: list[Source] = []
    test: list[Source] = []

    @property
    def languages(self) -> list[str]:
        return sorted({source.language for source in self.train})

    @property
    def paths(self) -> list[str]:
        """All that it reads in the corpus folder."""
        sources = (*self.train, *self.dev, *self.test)
        return [path for source in sources for path in (source.path, source.hypotheses) if path]

    @model_validator(mode="after")
    def _has_text_for_each_language(self) -> Self:
        if not self.train and not (self.model.bundle and self.training.steps == 0):
            raise ValueError("there is nothing to learn from; add a [[train]] source")
        if strange := {pair.language for pair in self.augment.back_translation} - set(self.languages):
            raise ValueError(f"back_translation is for {min(strange)!r}, but no train source is in it")
        if strange := self.word_lists.keys() - set(self.languages):
            raise ValueError(f"word_lists is for {min(strange)!r}, but no train source is in it")
        if shipped := self.word_lists.keys() & SHIPPED_LANGUAGES:
            raise ValueError(f"word_lists has {min(shipped)!r}, whose lists come with Virgule; leave it out")
        return self

    @model_validator(mode="after")
    def _has_a_bundle_to_average_with(self) -> Self:
        if self.training.average_with_start and not self.model.bundle:
            raise ValueError("training.average_with_start needs a model.bundle to start from")
        return self


def load_recipe(name: str) -> Recipe:
    """Read a recipe from a file, or by the name of one that ships with Virgule."""
    path = _find(name, Path())
    try:
        return Recipe.model_validate(_read(path, []) | {"file": path.name if Path(name).is_file() else name})
    except ValidationError as error:
        problem = error.errors()[0]
        place = (part for part in problem["loc"] if part != GateSettings.__name__)
        # Tables are counted from 1, as whoever looks for one in the file would.
        key = ".".join(str(part + 1) if isinstance(part, int) else part for part in place)
        reason = "there is no such key" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise InputError(f"{path}: {key or 'recipe'}: {reason.removeprefix('Value error, ')}") from None


def _find(name: str, folder: Path) -> Path:
    for path in (folder / name, SHIPPED / f"{name}.toml"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(file.stem for file in SHIPPED.glob("*.toml")))
    raise InputError(f"no recipe {name!r}; name a TOML file or one of: {shipped}, gpu/NAME, experiments/NAME")


def _read(path: Path, children: list[Path]) -> dict[str, Any]:
    if path.resolve() in children:
        raise InputError(f"{path} extends itself; name another recipe")
    keys = _read_toml(path)
    check_version(keys.get("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    _add_mixes(keys, path)
    parents = keys.pop("extends", [])
    inherited: dict[str, Any] = {}
    for parent in parents if isinstance(parents, list) else [parents]:
        if not isinstance(parent, str):
            raise InputError(f"{path}: extends: name a recipe or a list of them, not {quoted(parent)}")
        inherited = _overlay(inherited, _read(_find(parent, path.parent), [*children, path.resolve()]))
    return _overlay(inherited, keys)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None


def _add_mixes(keys: dict[str, Any], path: Path) -> None:
    """Add the sources of each shipped mix that `[mix]` names, scaled to the weight that it gives."""
    mixes = keys.pop("mix", {})
    shipped = sorted(file.stem for file in MIXES.glob("*.toml"))
    for name, weight in mixes.items() if isinstance(mixes, dict) else [(mixes, None)]:
        if name not in shipped or not isinstance(weight, int | float):
            raise InputError(f"{path}: mix: {quoted(name)}: give a weight for any of: {', '.join(shipped)}")
        mix = _read_toml(MIXES / f"{name}.toml")
        scale = weight / sum(source["weight"] for source in mix["train"])
        train = [source | {"weight": source["weight"] * scale} for source in mix["train"]]
        for split, sources in (("train", train), ("dev", mix["dev"])):
            if isinstance(own := keys.setdefault(split, []), list):
                own += [source | {"language": name} for source in sources]


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key. A list is replaced whole, and so is the budget."""
    budget = {"steps", "minutes"}
    merged = {key: value for key, value in base.items() if not (key in budget and budget & changes.keys())}
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overlay(base[key], value) if both_tables else value
    return merged
