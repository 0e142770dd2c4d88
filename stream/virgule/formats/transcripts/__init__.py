"""These are the formats of finished transcripts, which no recogniser sends live."""
