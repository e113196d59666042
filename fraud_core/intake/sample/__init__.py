"""Settings guessed from a sample file, for `fraud init`."""
