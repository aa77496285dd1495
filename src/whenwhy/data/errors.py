"""Saying where reading failed, and that a library could not open a file."""

from collections.abc import Iterator
from contextlib import contextmanager

from whenwhy.errors import WhenwhyError, gist


@contextmanager
def errors_begin(where: str) -> Iterator[None]:
    """Put `where` in front of every error's message."""
    try:
        yield
    except WhenwhyError as error:
        raise WhenwhyError(f"{where} {error}") from error.__cause__
    except OSError as error:
        raise WhenwhyError(f"{where} {error.strerror or error}.") from error


@contextmanager
def refusing_damage(what: str, repair: str = "Save it again.") -> Iterator[None]:
    """For NumPy, openpyxl, Arrow and zipfile, which raise errors of any class on a damaged file."""
    try:
        yield
    except (WhenwhyError, PermissionError):
        raise
    except Exception as error:
        raise WhenwhyError(f"it is cut off, or is not {what} ({gist(error)}). {repair}") from error
