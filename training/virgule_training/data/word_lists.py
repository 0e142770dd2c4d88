"""The word lists of languages that Virgule lacks, on their way from a recipe into a bundle."""

from collections.abc import Mapping
from pathlib import Path

from virgule.display.loading import add_language
from virgule.errors import InputError, SettingsError


def take_up_word_lists(inherited: Mapping[str, str], paths: Mapping[str, str]) -> dict[str, str]:
    """From now on, use the files at `paths`, and the `inherited` text for other languages. Return all."""
    texts = dict(inherited)
    for code, path in paths.items():
        try:
            texts[code] = Path(path).read_text(encoding="utf-8-sig")
            add_language(code, texts[code])
        except (OSError, UnicodeError, SettingsError) as error:
            raise InputError(f"word_lists.{code}: {path}: {getattr(error, 'strerror', error)}") from None
    for code, text in texts.items():
        add_language(code, text)
    return texts
