"""The Kafka worker, which `virgule serve` runs."""
