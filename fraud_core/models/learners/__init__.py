"""One module for each family of models, so that scoring imports only the library it needs."""
