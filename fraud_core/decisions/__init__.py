"""Costs, capacity and reasons: how probabilities become alerts."""
