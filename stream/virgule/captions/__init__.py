"""Captions from updates.

Committed words are put on one timeline (`timeline`). They are then either gathered into cues of whole lines
(`line_breaks`, `segmenter`) or appended one by one to rows that roll up (`roll_up`), and formatted
(`writers`). None of that does I/O or reads a clock. `files` drives it for a whole recording, and `live` for
streams on air. `page` shows updates in a browser as they come.
"""
