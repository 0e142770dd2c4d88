"""Weight averaging: a fine-tuned network, moved part of the way back to the bundle that it started from.

The result forgets less than the fine-tuned network, and often beats both (Wortsman et al., 2022). It is
made anew whenever it is needed and is never saved as a checkpoint, so the run can still be made longer.
"""

from dataclasses import replace

from virgule.errors import ModelError
from virgule.model.bundle import locate
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.student import Student


def averaged(run: Checkpoint) -> Checkpoint:
    """Return the run with its weights averaged, or the run itself if its recipe asks for no averaging.

    A part that the run added or enlarged, such as the head after a new label, keeps its trained weights.
    The run's scores are left out, since they are those of other weights.
    """
    share, bundle = run.recipe.training.average_with_start, run.recipe.model.bundle
    if not share:
        return run
    start = Student.from_bundle(locate(bundle))
    if not (start.parent and run.student.parent) or start.parent.digest != run.student.parent.digest:
        raise ModelError(
            f"{bundle} is no longer the bundle that this run started from; "
            "put that one back, or set training.average_with_start to 0"
        )
    state = run.student.state_dict()
    for name, old in start.tagger.state_dict().items():
        if (new := state["weights"][name].cpu()).shape == old.shape:
            state["weights"][name] = new.lerp(old, share)
    return Checkpoint(run.recipe, Student.from_state_dict(state), replace(run.progress, curve=[], test={}))
