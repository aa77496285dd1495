"""One walk over the registry: every method, model, reader and command, at two sizes."""
