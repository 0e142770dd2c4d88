"""Captions while the programme is on air: growing files, HLS, caption encoders and web endpoints."""
