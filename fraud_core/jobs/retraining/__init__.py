"""Retraining, the registry, and backtests."""
