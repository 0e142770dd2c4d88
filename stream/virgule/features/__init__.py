"""What the model reads: tokens, timing features and windows. Defined once here; training imports them."""
