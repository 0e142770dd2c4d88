"""Where an option's value comes from: the command line, else a variable, else the settings file."""

import difflib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import click

from virgule.config import ConfigFile, Profiles
from virgule.errors import SettingsError, quoted

_CONFIG = "virgule.config"


def add_sources(command: click.Command, group: click.Group) -> click.Command:
    """Give a command `--config`, and each of its options a variable."""
    if any(param.name == "config" for param in command.params):
        return command

    def read_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
        ctx.meta[_CONFIG] = config = ConfigFile.read(path) if path else ConfigFile()
        ctx.default_map = _defaults(config, ctx, group)

    path = click.Path(dir_okay=False, path_type=Path)
    about = "A TOML file of options, and of settings for streams by name."
    command.params.append(
        click.Option(
            ["--config"], type=path, is_eager=True, expose_value=False, callback=read_config, help=about
        )
    )
    for key, option in _options(command).items():
        option.envvar = f"VIRGULE_{key.upper()}"
    return command


def config_file() -> ConfigFile:
    config: ConfigFile = click.get_current_context().meta.get(_CONFIG, ConfigFile())
    return config


def files_read(profiles: Profiles, but: Container[str]) -> list[Path]:
    """List each file that the command's options or its settings name, `but` for those of some options."""
    named = [value for name, value in click.get_current_context().params.items() if name not in but]
    named = [item for value in named for item in (value if isinstance(value, tuple) else [value])]
    for profile in profiles.all():
        style = profile.settings.house_style
        is_folder = profile.model and Path(profile.model, "manifest.json").exists()
        named += [
            profile.glossary,
            profile.script,
            style and style.path,
            is_folder and Path(str(profile.model)),
        ]
    paths = [Path("/dev/stdin") if path == Path("-") else path for path in named if isinstance(path, Path)]
    inside = [file for path in paths if path.is_dir() for file in path.rglob("*")]
    return [*paths, *inside, *filter(Path.is_file, [config_file().path])]


def _options(command: click.Command) -> dict[str, click.Option]:
    """Return a command's options by their key: `max_words` for `--max-words`."""
    options = (param for param in command.params if isinstance(param, click.Option))
    return {max(option.opts, key=len).lstrip("-").replace("-", "_"): option for option in options}


def _defaults(config: ConfigFile, ctx: click.Context, group: click.Group) -> dict[str, Any]:
    """Return the file's values for this command. One file serves all, so others' keys are let be."""
    own = _options(ctx.command)
    shared = {key: value for key, value in config.options.items() if not isinstance(value, dict)}
    tables = config.options.keys() - shared.keys()
    _check_known(config, tables, set(group.list_commands(ctx)), "command")
    shared, mine = _keyed(shared), _keyed(config.options[ctx.info_name] if ctx.info_name in tables else {})
    _check_known(config, set(mine), set(own), f"option of {ctx.info_name}")
    if shared.keys() - own.keys():
        commands = (group.get_command(ctx, name) for name in group.list_commands(ctx))
        _check_known(
            config, set(shared), {key for other in commands if other for key in _options(other)}, "option"
        )

    given = {own[key]: value for key, value in (shared | mine).items() if key in own}
    return {str(option.name): _as_typed(value, option, config.path.parent) for option, value in given.items()}


def _as_typed(value: object, option: click.Option, folder: Path) -> str | list[str]:
    """Spell a value as it would be typed, for click to check in the same way. Paths start from `folder`."""
    items = value if option.multiple and isinstance(value, list) else [value]
    is_path = isinstance(option.type, click.Path)
    typed = [
        str(folder / item if is_path and isinstance(item, str) and item != "-" else item) for item in items
    ]
    return typed if option.multiple else typed[0]


def _keyed(table: Mapping[str, Any]) -> dict[str, Any]:
    return {"from" if key == "format" else key.replace("-", "_"): value for key, value in table.items()}


def _check_known(config: ConfigFile, given: set[str], known: set[str], kind: str) -> None:
    for key in sorted(given - known):
        guess = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(key, known, 1))
        raise SettingsError(f"{config.path}: {quoted(key)} is no {kind}{guess}")
