"""Many streams at once: their windows batched through the model, and their wall-clock timers."""
