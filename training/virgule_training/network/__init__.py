"""The PyTorch side of the model: a pretrained encoder, timing embeddings and the head."""
