"""Scoring punctuated text against references: alignment, metrics, confidence intervals and reports."""
