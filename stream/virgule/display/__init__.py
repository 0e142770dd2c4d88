"""House styles: what a viewer sees in place of the spoken words. docs/display.md is their manual.

`style` reads the settings, and `rendering` applies them to a stream's words. The `grammar` of figures matches
the rules in a language's `vocabulary` against a `passage`, from which `numbers` reads runs of `numerals`.
`meaning` answers questions about bare words with the same grammar.
"""

from virgule.display.meaning import (
    NumberPart,
    changes_meaning,
    continues_number,
    is_negation,
    number_part,
    rest_of,
    same_value,
)

__all__ = [
    "NumberPart",
    "changes_meaning",
    "continues_number",
    "is_negation",
    "number_part",
    "rest_of",
    "same_value",
]
