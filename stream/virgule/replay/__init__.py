"""Running past input again, and comparing the result with what went on air."""
