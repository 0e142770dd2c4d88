"""The gate: a tiny model that is added to a finished bundle, and decides plain words without its encoder."""
