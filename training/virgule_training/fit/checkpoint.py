"""A run's state on disk: everything needed to go on exactly, or to export."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, Self

import torch

from virgule.errors import InputError
from virgule.storage import check_version, replacing
from virgule_training.network.student import Student
from virgule_training.recipe import Recipe

FORMAT_VERSION = 3
FILE_NAME = "checkpoint.pt"


@dataclass
class RunProgress:
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    """Time spent in training steps, over all sittings."""
    curve: list[dict[str, Any]] = field(default_factory=list)
    """The loss and dev scores at each report."""
    before: dict[str, dict[str, float]] = field(default_factory=dict)
    """The dev scores of the bundle that the run started from, if it started from one."""
    test: dict[str, dict[str, float]] = field(default_factory=dict)
    """Scores on the test sources, once the budget is spent."""

    @property
    def dev(self) -> dict[str, dict[str, float]]:
        """The latest scores on the dev sources."""
        return self.curve[-1]["dev"] if self.curve else {}


@dataclass
class Checkpoint:
    recipe: Recipe
    student: Student
    progress: RunProgress = field(default_factory=RunProgress)
    optimizer: dict[str, Any] | None = None
    adapters: dict[str, Any] | None = None
    """The student has them merged in, so only a run that goes on needs them."""

    def check_fits(self, recipe: Recipe, folder: Path) -> None:
        """A run may be given another budget, mix or teacher, but it stays the same network."""
        mine, theirs = (each.model.model_dump(exclude={"licence"}) for each in (self.recipe, recipe))
        if key := next((key for key in mine if mine[key] != theirs[key]), None):
            raise InputError(f"{folder} holds a run with model.{key} = {mine[key]!r}; choose another --work")

    def save(self, folder: Path) -> None:
        """Replace the last checkpoint in one move, so that a kill at any moment leaves a whole one."""
        state = {
            "format_version": FORMAT_VERSION,
            "recipe": self.recipe.model_dump(),
            "student": self.student.state_dict(),
            "progress": asdict(self.progress),
            "optimizer": self.optimizer,
            "adapters": self.adapters,
        }
        folder.mkdir(parents=True, exist_ok=True)
        for cut_short in folder.glob(".virgule-*.part"):  # each is as large as a checkpoint
            cut_short.unlink(missing_ok=True)
        with replacing(folder / FILE_NAME) as file:
            torch.save(state, file)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except FileNotFoundError:
            raise InputError(f"no checkpoint in {folder}; name the --work folder of a run") from None
        except (OSError, RuntimeError, UnpicklingError, EOFError):
            raise InputError(f"{path} is damaged; restore it, or delete it to start again") from None
        check_version(state.get("format_version"), FORMAT_VERSION, path)
        recipe = Recipe.model_validate(state["recipe"])
        student = Student.from_state_dict(state["student"])
        return cls(
            recipe, student, RunProgress(**state["progress"]), state["optimizer"], state.get("adapters")
        )
