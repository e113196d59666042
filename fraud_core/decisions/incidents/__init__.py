"""Attacks that no single payment shows: card testing, and a common point of purchase."""
