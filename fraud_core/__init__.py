"""A batch card-fraud monitor."""
