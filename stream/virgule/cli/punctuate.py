"""`virgule punctuate`"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from virgule.archive.languages import with_languages
from virgule.archive.planning import Input, Planner, find_inputs, note_options
from virgule.archive.reading import FileReader
from virgule.archive.side_files import read_segments, read_speakers
from virgule.archive.writing import SUFFIXES, Output
from virgule.captions.profiles import CaptionProfile
from virgule.cli.caption_options import caption_options
from virgule.cli.failure import reporting_errors, write_out
from virgule.cli.input_options import encoding_option
from virgule.cli.options import FILE, RestoreOptions, restoring_options
from virgule.errors import SettingsError
from virgule.formats.files import STDIN
from virgule.records import Rejection

if TYPE_CHECKING:
    from virgule.pipeline.stream_configs import StreamConfigs

_REPORTED_REJECTIONS = 20
_BYTES_FOR_A_POOL = 5_000_000
"""With less input than this, starting processes takes longer than reading it."""


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, allow_dash=True, readable=False))
@reporting_errors
@click.option("--to", type=click.Choice(list(SUFFIXES)), default="text", show_default=True)
@click.option(
    "--out-dir", type=click.Path(file_okay=False, path_type=Path), help="Write one file a recording here."
)
@click.option("--force", is_flag=True, help="With --out-dir, redo what is up to date too.")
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
    glossaries = (own.glossary for own in restoring.profiles.all())
    side_files = {path for path in (speakers, segments, *glossaries) if path}
    inputs = find_inputs(files or [STDIN], out_dir, side_files)
    reader = FileReader(
        restoring.profiles,
        encoding,
        read_speakers(speakers, encoding) if speakers else None,
        read_segments(segments, encoding) if segments else None,
        is_one_file=len(inputs) == 1,
    )
    output = Output(to, profile)
    if out_dir is None:
        sys.exit(0 if _print(inputs, reader, output, restoring) else 1)

    from virgule.model.device import usable_cores

    configs = restoring.load()  # here first, so that a bad model or glossary is reported once
    options = (
        _describe(configs),
        output,
        encoding,
        *(path and path.resolve() for path in (speakers, segments)),
    )
    side_files.add(note_options(out_dir, output.suffix, repr(options)))
    planner = Planner(out_dir, output.suffix, side_files, force, restoring.threads or usable_cores())
    sys.exit(0 if _save(inputs, reader, output, restoring, configs, planner) else 1)


def _describe(configs: "StreamConfigs") -> list[object]:
    """List all in the configs that can change the text, down to the weights of bundles not yet loaded."""
    from virgule.model.bundle import locate
    from virgule.model.manifest import Manifest
    from virgule.pipeline.bundles import bundle_for

    described: list[object] = list(configs.profiles.by_pattern)
    for profile in configs.profiles.all():
        config, general = configs.of_profile(profile), bundle_for(profile.model, "")
        described += [config.name_for(profile.settings.language), profile.format, profile.detects_language]
        if general not in configs.models:
            described.append(Manifest.read(locate(general)).sha256)
    return described


def _print(inputs: Sequence[Input], reader: FileReader, output: Output, restoring: RestoreOptions) -> bool:
    """Write each recording to standard output. Return whether all went well."""
    from virgule.archive.restoring import restore

    too_many = SettingsError(f"a {output.format} file holds one recording; pass --out-dir to write several")
    if output.holds_one_recording and len(inputs) > 1:
        raise too_many
    configs, printed, is_clean = restoring.load(), 0, True
    for path, _ in inputs:
        rejections = 0
        items = with_languages(path, reader.with_speakers(path, reader.read(path)), reader.profiles)
        for result in restore(path, items, configs, with_pending=output.format == "updates"):
            if isinstance(result, Rejection):
                rejections += 1
                if rejections <= _REPORTED_REJECTIONS or result.offset is None:
                    click.echo(result, err=True)
            elif printed and output.holds_one_recording:
                raise too_many
            else:
                write_out(output.pieces(result.recording.stream, result.updates))
                printed += 1
        if rejections > _REPORTED_REJECTIONS:
            click.echo(Rejection(None, f"{rejections} bad lines in all", path=path), err=True)
        is_clean &= not rejections
    if is_clean and not printed and output.holds_one_recording:
        write_out(output.pieces("", ()))
    return is_clean


def _save(
    inputs: Sequence[Input],
    reader: FileReader,
    output: Output,
    restoring: RestoreOptions,
    configs: "StreamConfigs",
    planner: Planner,
) -> bool:
    """Write each recording to a file of its own. Return whether all went well."""
    from tqdm import tqdm

    from virgule.archive.folder import Restoration, do_all, survey_all

    here = Restoration(reader, output, lambda: configs)
    pooled = Restoration(reader, output, replace(restoring, device="cpu", threads=1).load)

    size = sum(path.stat().st_size for path, _ in inputs if path.is_file())
    readers = min(planner.cores, len(inputs)) if size > _BYTES_FOR_A_POOL else 1
    surveys = survey_all(inputs, pooled, readers)
    plan = planner.plan(inputs, list(tqdm(surveys, "Reading", len(inputs), False, unit="file", disable=None)))
    for rejection in plan.rejections:
        click.echo(rejection, err=True)

    # With fewer tasks than cores, or on a GPU, one process makes better use of the machine.
    is_on_cpu = all(model.device == "cpu" for model in configs.models.values())
    processes = planner.cores if is_on_cpu and len(plan.tasks) >= planner.cores else 1
    written, failed = 0, {rejection.path for rejection in plan.rejections}
    words = sum(task.words for task in plan.tasks)
    with tqdm(None, "Restoring", words, False, unit=" words", unit_scale=True, disable=None) as bar:
        for outcome in do_all(plan.tasks, pooled if processes > 1 else here, processes, bar.update):
            written += outcome.written
            for rejection in outcome.rejections:
                failed.add(rejection.path)
                bar.write(str(rejection), file=sys.stderr)
    click.echo(f"{written} written, {plan.skipped} up to date, {len(failed)} failed", err=True)
    return not failed
