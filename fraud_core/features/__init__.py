"""Rows, and what was known on their night, become a matrix."""
