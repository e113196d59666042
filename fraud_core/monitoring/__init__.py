"""Drift, and the checks of health."""
