"""What an object in an older saved file needs in order to open today."""

from typing import Any

_OPTIONS_RENAMED_IN_VERSION_2 = {
    "wachter": {"roughness": "smoothness"},
    "lore": {"max_depth": "conditions"},
}


def migrated(version: int, kind: str, state: dict[str, Any]) -> dict[str, Any]:
    method = state.get("method", kind.lower())  # a result names it; an explainer is it
    if version < 2 and (names := _OPTIONS_RENAMED_IN_VERSION_2.get(method)):
        options = {names.get(name, name): value for name, value in state["options"].items()}
        return state | {"options": options}
    return state
