"""Building corpus files without training, and so without PyTorch."""

from fnmatch import filter as matching
from pathlib import Path

import click

from virgule.cli.failure import reporting_errors
from virgule.errors import InputError, quoted
from virgule_training.download.build import download
from virgule_training.download.sources import public_files

_TEST_SETS = ("*/ntrex.", "en/earnings21.", "en/earnings22.dev", "en/coraal", "en/iwslt", "es/mananeras.dev")


@click.command()
@click.argument("corpora", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@reporting_errors
def main(corpora: Path, names: tuple[str, ...]) -> None:
    """Build in CORPORA the files whose names start as NAMES do, such as de/ or '*/ntrex'.

    With no NAMES, it builds the test sets that the benchmarks read.
    """
    paths = {name: matching(public_files(), f"{name}*") for name in names or _TEST_SETS}
    if unknown := [name for name, own in paths.items() if not own]:
        raise InputError(f"no corpus is called {quoted(unknown[0])}; docs/training.md lists them")
    download((path for own in paths.values() for path in own), corpora)


if __name__ == "__main__":
    main()
