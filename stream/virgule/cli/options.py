"""The options that say how words are restored, shared by every command that runs the model."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from click.core import ParameterSource

from virgule.cli.sources import config_file
from virgule.config import Profile, Profiles
from virgule.errors import SettingsError
from virgule.formats import check_format
from virgule.settings import PresetName, Settings, Style

if TYPE_CHECKING:
    from virgule.model.device import Device
    from virgule.pipeline.stream_configs import StreamConfigs

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

FILE = click.Path(dir_okay=False, path_type=Path)

max_streams_option = click.option(
    "--max-streams",
    type=click.IntRange(min=1),
    default=10_000,
    show_default=True,
    help="Open streams to hold.",
)
expire_after_option = click.option(
    "--expire-after",
    "expire_after_s",
    type=click.FloatRange(min=0, min_open=True),
    default=3600,
    show_default=True,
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
            show_default=True,
            help="For streams that name none." + " auto tells it from each recording's words." * whole_files,
        ),
        click.option(
            "--model",
            help="auto, a shipped bundle, a folder or a hub id.  "
            "[default: auto, the best shipped bundle for each language]",
        ),
        click.option("--preset", type=click.Choice(get_args(PresetName)), default=preset, show_default=True),
        click.option("--style", type=click.Choice(get_args(Style)), default="full", show_default=True),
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
            show_default=True,
            help="A house style: news, or a station's own file.",
        ),
        click.option(
            "--keep-marks", is_flag=True, help="Keep the input's marks and capitals; fill the gaps."
        ),
        click.option("--from", "format", metavar="FORMAT", help="The input's format.  [default: detect]"),
        click.option("--max-words", type=int, help="Commit a word at the latest when so many have followed."),
        click.option(
            "--max-wait", "max_wait_s", type=float, help="Commit a word at the latest after so many seconds."
        ),
        click.option("--confidence", type=float, help="How sure the model must be to commit sooner."),
        click.option(
            "--settle-words", default=2, show_default=True, help="Words that settle a partial's word."
        ),
        click.option(
            "--settle-time", "settle_s", default=1.0, show_default=True, help="Seconds that do the same."
        ),
        click.option(
            "--gate/--no-gate", default=True, help="Let the bundle's gate decide plain words.  [default: on]"
        ),
        click.option(
            "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
        ),
        click.option("--threads", type=click.IntRange(min=1), help="Cores for the model.  [default: all]"),
    ]

    def gather(values: dict[str, Any]) -> RestoreOptions:
        model, format, glossary, script = (
            values.pop(name) for name in ("model", "format", "glossary", "script")
        )
        if click.get_current_context().get_parameter_source("display") is ParameterSource.DEFAULT_MAP:
            values["display"] = config_file().house_style(values["display"])
        values["display"] = values["display"] or None
        if detects_language := values["language"].lower() == "auto":
            if not whole_files:
                raise SettingsError("--language auto is for `virgule punctuate`; here, name the language")
            del values["language"]
        names = [field.name for field in fields(Settings) if field.name in values]
        settings = Settings(**{name: values.pop(name) for name in names})
        profiles = config_file().profiles(
            Profile(settings, model, format, glossary, detects_language, script)
        )
        for profile in profiles.all():
            if profile.format:
                check_format(profile.format, live=messages_only or profile.format != format)
        return RestoreOptions(profiles, values.pop("device"), values.pop("threads"))

    return option_group("restoring", options, gather)


def option_group(
    name: str, options: Sequence[Decorator], gather: Callable[[dict[str, Any]], object]
) -> Decorator:
    """Add `options` to a command. `gather` takes their values out of the rest and makes argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> None:
            values[name] = gather(values)
            command(**values)

        decorated: Command = gathered
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
