"""Simulated card traffic, for the demo and the tests."""
