"""Building corpora from their public repositories, which `sources.toml` lists."""
