"""The way from input records to updates, for many streams at once. Start reading at `processor`."""
