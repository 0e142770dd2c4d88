"""Following a newsroom's script. docs/scripts.md is its manual.

`typed` reads the copy, and `index` makes it searchable. `tracking` keeps a stream's place by the words that
were heard as typed, `pairing` finds the `names` and `figures` between those, and `following` gives `hints`.
"""

from virgule.script.following import Follower
from virgule.script.hints import Hint
from virgule.script.index import Script
from virgule.script.tracking import Place

__all__ = ["Follower", "Hint", "Place", "Script"]
