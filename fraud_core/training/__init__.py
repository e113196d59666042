"""Time splits, search and promotion."""
