"""A fuzzer for the readers: any file must give a result or a `WhenwhyError`, and quickly."""
