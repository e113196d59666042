"""One module for each file format, and the unpacking and decoding that they share."""
