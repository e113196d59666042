"""A file becomes typed rows, rejects and a validation result."""
