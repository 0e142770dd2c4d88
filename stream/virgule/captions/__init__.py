"""Captions from updates.

Committed words are put on one timeline (`timeline`), cut into lines and cues (`line_breaks`, `segmenter`)
and formatted (`writers`). None of that does I/O or reads a clock. `files` drives it for a whole recording,
and `live` for streams on air. `page` shows updates in a browser as they come.
"""
