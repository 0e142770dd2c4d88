"""The options that several commands share: how input is read, and how its words are restored."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from click.core import ParameterSource

from virgule.cli.sources import config_file
from virgule.config import Profile, Profiles
from virgule.errors import SettingsError
from virgule.formats.files import check_encoding
from virgule.settings import PresetName, Settings, Style

if TYPE_CHECKING:
    from virgule.model.device import Device
    from virgule.pipeline.stream_configs import StreamConfigs

Command = Callable[..., None]
Decorator = Callable[[Any], Any]

FILE = click.Path(dir_okay=False, path_type=Path)
INPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)

encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=lambda _ctx, _param, name: name and check_encoding(name),
    help="For input that is not Unicode: windows-1250, say.",
)
format_option = click.option(
    "--from", "format", metavar="FORMAT", help="The input's format.  [default: detect]"
)
max_streams_option = click.option(
    "--max-streams", type=click.IntRange(min=1), default=10_000, help="Open streams to hold."
)
expire_after_option = click.option(
    "--expire-after",
    "expire_after_s",
    type=click.FloatRange(min=0, min_open=True),
    default=3600,
    help="Close a stream that has sent nothing for so many seconds.",
)


@dataclass(frozen=True, slots=True)
class RestoreOptions:
    """The values of the options for restoring. Nothing is loaded until `load` is called."""

    profiles: Profiles
    device: "Device"
    threads: int | None

    def load(self) -> "StreamConfigs":
        from virgule.model.encoder import Encoder
        from virgule.pipeline.stream_configs import StreamConfigs

        return StreamConfigs(self.profiles, lambda model: Encoder(model, self.device, self.threads))


def restoring_options(
    preset: PresetName | None,
    *,
    messages_only: bool = False,
    whole_files: bool = False,
    display: str | None = None,
) -> Decorator:
    """Add the options, and pass the command their values as `restoring`.

    With `messages_only`, `--from` refuses the formats that only whole files can have. With
    `whole_files`, the language may be `auto`. `display` is the command's default house style.
    """
    options = [
        click.option(
            "--language",
            default="en",
            help="For streams that name none." + " auto tells it from each recording's words." * whole_files,
        ),
        click.option(
            "--model",
            help="auto, a shipped bundle, a folder or a hub id.  "
            "[default: auto, the best shipped bundle for each language]",
        ),
        click.option("--preset", type=click.Choice(get_args(PresetName)), default=preset),
        click.option("--style", type=click.Choice(get_args(Style)), default="full"),
        click.option("--glossary", type=FILE, help="House spellings, one a line."),
        click.option(
            "--script",
            type=click.Path(path_type=Path),
            help="The newsroom's script: a text file, or a folder of text and subtitles.",
        ),
        click.option(
            "--display",
            metavar="NAME|FILE",
            default=display,
            help="A house style: news, or a station's own file.",
        ),
        click.option(
            "--keep-marks", is_flag=True, help="Keep the input's marks and capitals; fill the gaps."
        ),
        format_option,
        click.option("--max-words", type=int, help="Commit a word at the latest when so many have followed."),
        click.option(
            "--max-wait", "max_wait_s", type=float, help="Commit a word at the latest after so many seconds."
        ),
        click.option("--confidence", type=float, help="How sure the model must be to commit sooner."),
        click.option("--settle-words", default=2, help="Words that settle a partial's word."),
        click.option("--settle-time", "settle_s", default=1.0, help="Seconds that do the same."),
        click.option("--gate/--no-gate", default=True, help="Let the bundle's gate decide plain words."),
        click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto"),
        click.option("--threads", type=click.IntRange(min=1), help="Cores for the model.  [default: all]"),
    ]

    def gather(
        model: str | None,
        format: str | None,
        glossary: Path | None,
        script: Path | None,
        device: "Device",
        threads: int | None,
        **settings: Any,
    ) -> RestoreOptions:
        from virgule.formats.registry import check_format  # it imports every format

        if click.get_current_context().get_parameter_source("display") is ParameterSource.DEFAULT_MAP:
            settings["display"] = config_file().house_style(settings["display"])
        settings["display"] = settings["display"] or None
        if detects_language := settings["language"].lower() == "auto":
            if not whole_files:
                raise SettingsError("--language auto is for `virgule punctuate`; here, name the language")
            del settings["language"]
        default = Profile(Settings(**settings), model, format, glossary, detects_language, script)
        profiles = config_file().profiles(default)
        for profile in profiles.all():
            if profile.format:
                check_format(profile.format, live=messages_only or profile.format != format)
        return RestoreOptions(profiles, device, threads)

    return option_group("restoring", gather, *options)


def option_group(name: str, gather: Callable[..., object], *options: Decorator) -> Decorator:
    """Add `options` to a command, and pass it as `name` what `gather` makes of their values."""
    names = [str(param.name) for option in options for param in option(click.Command(name)).params]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> None:
            group = gather(**{own: values.pop(own) for own in names})
            command(**values, **{name: group})

        decorated: Command = gathered
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
