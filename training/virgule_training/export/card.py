"""The model card: what a bundle was made from, and how it did on its dev sources."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from virgule_training.data.labelling import repaired
from virgule_training.fit.checkpoint import Checkpoint

_TEST_COLUMNS = {
    "words": "Words",
    "f1": "Basic marks",
    "case_f1": "Case",
    "exact_f1": "Exact marks",
    "mrs": "mRS",
    "macro_f1": "12-class macro",
    "weighted_f1": "12-class weighted",
}


def write_card(run: Checkpoint, path: Path) -> None:
    sections = [
        _summary(run),
        _sources(run),
        _dev_scores(run),
        _test_scores(run),
        _weaknesses(run),
        _parent(run),
    ]
    path.write_text("\n\n".join(filter(None, sections)) + "\n", encoding="utf-8")


def _summary(run: Checkpoint) -> str:
    recipe, progress, student = run.recipe, run.progress, run.student
    settings, minutes = recipe.training, round(progress.seconds / 60)
    model, labels = recipe.model, dict.fromkeys(map(repaired, student.labels))
    base = f"the bundle `{student.parent.name}`" if student.parent else _named(model.encoder or "")
    licence = model.licence or ("see its card below" if student.parent else "licence not stated")
    file = recipe.file or recipe.name
    facts = {
        "Languages": ", ".join(student.languages),
        "Base model": f"{base} ({licence})",
        "Teacher": _named(recipe.teacher.model) if recipe.teacher else "",
        "Back-translation": ", ".join(
            f"{_named(pair.there)} and {_named(pair.back)}" for pair in recipe.augment.back_translation
        ),
        "Recipe": f"`{file}`, seed {recipe.seed}, learning rate {settings.learning_rate:g}",
        "Adapters": f"rank {model.adapter_rank}, merged into the weights" if model.adapter_rank else "",
        "Training": f"{progress.step:,} steps, {progress.tokens:,} tokens, {minutes} minutes",
        "Averaging": _averaging(settings.average_with_start),
        "Labels": " ".join(f"`{str(label).replace(' ', '␣')}`" for label in labels),
    }
    listing = "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)
    return "\n\n".join(filter(None, [f"# {recipe.name} {recipe.version}", recipe.description, listing]))


def _averaging(share: float) -> str:
    return f"each weight is moved {share:.0%} of the way back to its value before training" if share else ""


def _named(model: str) -> str:
    """A card is published, and where a folder lay on the trainer's machine is nothing to its readers."""
    return f"`{Path(model).name if Path(model).is_absolute() else model}`"


def _sources(run: Checkpoint) -> str:
    total = sum(source.weight for source in run.recipe.train)
    rows = [
        (f"`{source.title}`", f"{source.weight / total:.1%}", source.credit, source.licence)
        for source in run.recipe.train
    ]
    return "## Training data\n\n" + _table(("Source", "Share", "Credit", "Licence"), rows) if rows else ""


def _dev_scores(run: Checkpoint) -> str:
    rows = [(f"`{name}`", score["f1"], score.get("case_f1", "–")) for name, score in run.progress.dev.items()]
    method = (
        f"F1 in PyTorch on {run.recipe.training.dev_windows} random windows of each dev source, for commas, "
        "periods and question marks, and for capitals other than a sentence's first. The words are the "
        "reference's own, so a recogniser's output scores lower."
    )
    return f"## Dev scores\n\n{method}\n\n" + _table(("Source", "Marks", "Case"), rows) if rows else ""


def _test_scores(run: Checkpoint) -> str:
    if not (scores := run.progress.test):
        return ""
    keys = [key for key in _TEST_COLUMNS if any(key in score for score in scores.values())]
    rows = [(f"`{name}`", *(score.get(key, "–") for key in keys)) for name, score in scores.items()]
    method = "F1 and mRS in PyTorch, on the reference's own words, with context on both sides of each."
    return f"## Test scores\n\n{method}\n\n" + _table(("Source", *map(_TEST_COLUMNS.__getitem__, keys)), rows)


def _parent(run: Checkpoint) -> str:
    """The credit and licences of a bundle's data hold for whatever is made from it."""
    card = run.student.parent.card.strip() if run.student.parent else ""
    quotation = re.sub(r"(?m)^", "> ", card).replace("> \n", ">\n")
    return f"## The card of the bundle that it started from\n\n{quotation}" if card else ""


def _weaknesses(run: Checkpoint) -> str:
    listing = "\n".join(f"- {weakness}" for weakness in run.recipe.weaknesses)
    return f"## Known weaknesses\n\n{listing}" if listing else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )
