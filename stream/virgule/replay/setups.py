"""The model and the settings that lie behind an update's `config`, which has only their digest."""

from dataclasses import asdict, replace
from itertools import product

from virgule.core.config import StreamConfig
from virgule.messages import Update
from virgule.model.bundle import shipped_bundles
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.scoring.transcripts import SystemOutput
from virgule.settings import PRESETS
from virgule.text.languages import CONVENTIONS
from virgule.wire import Json

_LISTED_SETTINGS = ("preset", "style", "keep_marks", "settle_words", "settle_s")


def note_setup(setups: dict[str, Json], update: Update, configs: StreamConfigs) -> None:
    """List the model and the settings behind a replayed update's `config`, unless `setups` has them."""
    if update.config in setups:
        return
    config = configs(update.stream)
    settings, model = config.settings, config.model_for(update.language)
    setups[update.config] = {
        "model": model.name,
        "model_digest": model.digest,
        "device": model.device,
        **{name: getattr(settings, name) for name in _LISTED_SETTINGS},
        "glossary_entries": len(settings.glossary),
        **({} if settings.script is None else {"script_words": len(settings.script)}),
        **asdict(config.preset),
    }


def identify_presets(output: SystemOutput, configs: StreamConfigs) -> None:
    """Note which preset wrote a file of updates, whose `config` has only a digest of the settings.

    Each preset is tried with the stream's settings in `configs`, and with its model or a shipped one.
    """
    names, known = set(output.about.get("configs", ())), output.about.get("setups", {})
    if not (unknown := names - known.keys()):
        return
    shipped = [bundle for bundle in shipped_bundles() if any(name.startswith(bundle) for name in unknown)]
    for config, language in {(configs(name), own.language or "") for name, own in output.streams.items()}:
        models = [configs.bundles.model_for(bundle, language) for bundle in shipped]
        languages = {config.settings.language, language} & CONVENTIONS.keys()
        for model, preset, default in product([*models, config.model_for(language)], PRESETS, languages):
            tried = StreamConfig(
                {language: model}.__getitem__, replace(config.settings, preset=preset, language=default)
            )
            if (name := tried.stages_for(language).name) in unknown:
                output.about.setdefault("setups", {})[name] = {"model": model.name, "preset": preset}
