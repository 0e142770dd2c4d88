"""`virgule punctuate`"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from virgule.archive.planning import find_inputs
from virgule.archive.reading import FileReader
from virgule.archive.side_files import read_segments, read_speakers
from virgule.archive.writing import SUFFIXES, Output
from virgule.captions.profiles import CaptionProfile
from virgule.cli.caption_options import caption_options
from virgule.cli.failure import write_out
from virgule.cli.options import FILE, RestoreOptions, encoding_option, restoring_options
from virgule.cli.sources import files_read
from virgule.errors import SettingsError
from virgule.formats.files import STDIN
from virgule.records import Rejection
from virgule.storage import Outputs


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, allow_dash=True, readable=False))
@click.option("--to", type=click.Choice(list(SUFFIXES)), default="text")
@click.option(
    "--out-dir", type=click.Path(file_okay=False, path_type=Path), help="Write one file a recording here."
)
@click.option(
    "--force", is_flag=True, help="With --out-dir, replace what is up to date, edited or not Virgule's."
)
@click.option("--speakers", type=FILE, help="An RTTM file that says who speaks when.")
@click.option("--segments", type=FILE, help="Kaldi's segments file, to join utterances into recordings.")
@encoding_option
@restoring_options("offline", whole_files=True)
@caption_options
def command(
    files: tuple[Path, ...],
    to: str,
    out_dir: Path | None,
    force: bool,
    speakers: Path | None,
    segments: Path | None,
    encoding: str | None,
    restoring: RestoreOptions,
    profile: CaptionProfile,
) -> None:
    """Restore whole FILES, folders of them, or standard input. As text or JSON, a recording is one line.

    What cannot be read is reported on standard error; the rest is restored, and the exit status is 1.
    """
    if out_dir and (not files or STDIN in files):
        raise SettingsError("--out-dir names its files after the inputs; give files or a folder")
    side_files = files_read(restoring.profiles, but=("files", "out_dir"))
    inputs = find_inputs(files or [STDIN], out_dir, side_files)
    reader = FileReader(
        restoring.profiles,
        encoding,
        read_speakers(speakers, encoding) if speakers else None,
        read_segments(segments, encoding) if segments else None,
        is_one_file=len(inputs) == 1,
    )
    output, paths = Output(to, profile), [source.path for source in inputs]
    configs = restoring.load()  # before any pool starts, so that a bad model or glossary is reported once
    if out_dir:
        from virgule.archive.folder import Restoration, save_all
        from virgule.model.device import usable_cores

        outputs = Outputs([*paths, *side_files], force=force)
        work = Restoration(reader, output, outputs, replace(restoring, device="cpu", threads=1).load)
        cores = restoring.threads or usable_cores()
        sys.exit(0 if save_all(inputs, out_dir, work, configs, cores) else 1)

    from virgule.archive.printing import printed

    status = 0

    def reject(rejection: Rejection) -> None:
        nonlocal status
        click.echo(rejection, err=True)
        status = 1

    for pieces in printed(paths, reader, output, configs, reject):
        write_out(pieces)
    sys.exit(status)
