"""Probabilities become decisions and reasons."""
