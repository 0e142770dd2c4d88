"""Bounds on input, set far above real use. They keep memory, and every record we write, bounded."""

RECORD_BYTES = 16 * 1024 * 1024
"""A live message as JSON."""

RECORD_OBJECTS = 150_000
"""Objects and lists in a live message. They are counted before it is parsed, which multiplies its size."""

RECORD_VALUES = 2_000_000
"""Values of any kind in a live message, counted in the same way."""

DOCUMENT_BYTES = 64 * 1024 * 1024
"""A file's line or JSON value, which may hold a whole day's transcript."""

TEXT_BYTES = 256 * 1024
"""A subtitle's cue, or a recogniser's text for one result."""

DECODER_BYTES = 512 * 1024
"""What a recogniser's decoder may remember from one message to the next."""

NEW_WORDS = 20_000
"""Words in one hypothesis that are not yet committed. A partial that restates more than this is fine."""

WORD_BYTES = 1000
"""A word as JSON, with all its fields."""

NESTING = 16
"""Levels of lists and objects in a word's own fields."""

NAME_CHARACTERS = 256
"""A stream's name."""

SECONDS = 1e10
"""A time. Seconds since 1970 fit, and milliseconds since then do not."""

PENDING_WORDS = 300
"""Words that a stream holds back. Past this the oldest are committed, settled or not."""

COMMITTED_BYTES = 250_000
"""Committed words in one update. With the limits above, an update fits Kafka's default of 1 MiB."""

SCRIPT_WORDS = 500_000
"""Words in a script, with its directions."""
