"""A Griffe extension for docstrings that describe several names at once: `low, high: ...`."""

import re
from typing import Any

import griffe

_NAMES = re.compile(r"^ {4}\w+(, \w+)+:", re.MULTILINE)


class JoinedNames(griffe.Extension):
    """Griffe takes what follows a plain space for a type, so the spaces become non-breaking."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _NAMES.sub(
                lambda names: names[0].replace(", ", ",\N{NO-BREAK SPACE}"), obj.docstring.value
            )
