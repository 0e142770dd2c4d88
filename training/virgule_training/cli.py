"""The `virgule-train` command."""

import gc
from pathlib import Path

import click

from virgule.cli.failure import reporting_errors

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"auto_envvar_prefix": "VIRGULE", "help_option_names": ["-h", "--help"]})
@click.argument("recipe", envvar="VIRGULE_RECIPE")
@click.option("--corpora", type=_FOLDER, default=".", help="The folder that the recipe's paths start from.")
@click.option("--download", is_flag=True, help="First build the public corpora that are not there.")
@click.option("--encoding", help="That of the text and subtitles, if not UTF-8, such as windows-1250.")
@click.option("--work", type=_FOLDER, help="Where the run keeps its checkpoint.  [default: runs/NAME]")
@click.option("--out", type=_FOLDER, help="Where the bundle goes.  [default: WORK/bundle]")
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where to train.  [default: auto]",
)
@click.option("--threads", type=click.IntRange(min=1), help="CPU cores to use.  [default: all]")
@click.option("--export-only", is_flag=True, help="Make a bundle of the last checkpoint without training on.")
@click.option(
    "--add-gate",
    metavar="BUNDLE",
    help="Train only a gate, for this bundle, and write the bundle with it to --out.",
)
@click.option("--force", is_flag=True, help="Replace a bundle in --out that was edited, or made elsewhere.")
@reporting_errors
def main(
    recipe: str,
    corpora: Path,
    download: bool,
    encoding: str | None,
    work: Path | None,
    out: Path | None,
    device: str,
    threads: int | None,
    export_only: bool,
    add_gate: str | None,
    force: bool,
) -> None:
    """Train the model that RECIPE describes, and export it as a bundle.

    RECIPE is a TOML file, or the name of a shipped recipe, such as fast or accurate. A run that was
    stopped goes on from its checkpoint when the same command is given again.

    Each option can also come from a variable, such as VIRGULE_CORPORA or VIRGULE_EXPORT_ONLY.
    """
    from virgule.errors import ModelError

    try:
        from virgule_training.run import run_recipe
    except ModuleNotFoundError as error:
        raise ModelError(f"training needs {error.name}; install Virgule with its [train] extra") from None

    gc.set_threshold(50_000, 20, 100)  # or half of reading a recording goes on searching for cycles
    bundle = run_recipe(
        recipe,
        corpora,
        work,
        out,
        device=device,
        threads=threads,
        export_only=export_only,
        encoding=encoding,
        gate_for=add_gate,
        force=force,
        fetch=download,
    )
    click.echo(bundle)
