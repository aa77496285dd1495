"""MkDocs hooks: the pages that are made from the README, the registry and the commands."""

import inspect
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe
import typer
from mkdocs.structure.files import File, Files

import whenwhy as ww
from whenwhy.api.kinds import SAVED
from whenwhy.api.registry import METHODS, explainer_class
from whenwhy.app.server import serve
from whenwhy.cli.commands import app
from whenwhy.data.chunks import open_chunked
from whenwhy.explanations.result import CaseResult, Result

# A warning fails `mkdocs build --strict`.
log = logging.getLogger("mkdocs.hooks")

_ROOT = Path(__file__).parents[2]
_PARAGRAPHS = ("Paper:", "Differences:")


def on_files(files: Files, config: Any) -> Files:
    for page, source in {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}.items():
        text = (_ROOT / source).read_text(encoding="utf-8")
        text = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace all after `<!-- generated: NAME -->`, which is there for readers of the source."""
    makers = {"methods": _methods, "models": _models, "api": _api, "commands": _commands}
    return re.sub(
        r"<!-- generated: (\w+) -->.*",
        lambda marker: "\n\n".join(makers[marker[1]]()),
        markdown,
        flags=re.DOTALL,
    )


def _methods() -> Iterator[str]:
    kinds = {name: explainer_class(name) for name in METHODS}
    rows = [(_link(name), kind.needs, _summary(kind)) for name, kind in kinds.items()]
    yield _table(("Method", "Needs", "What it is"), rows)
    for name, kind in kinds.items():
        background = " and a background" if kind.needs_background else ""
        yield f"## `{name}`"
        yield f"`ww.{kind.__name__}` · needs {kind.needs}{background} · gives `{kind.gives}`"
        yield from entry(kind)


def _models() -> Iterator[str]:
    kinds = {name: getattr(ww.models, name) for name in ww.models.MODELS}
    rows = [(_link(name), kind.task, _summary(kind)) for name, kind in kinds.items()]
    yield _table(("Model", "Task", "What it is"), rows)
    for name, kind in kinds.items():
        traits = {"explains itself": hasattr(kind, "summary"), "takes gaps": kind.takes_gaps}
        yield f"## `{name}`"
        yield " · ".join([f"`ww.models.{name}`", kind.task, *filter(traits.get, traits)])
        yield from entry(kind)


def entry(kind: type) -> list[str]:
    """A method's or model's text, options and further calls. Warns of whatever is left out."""
    text, own = _parsed(kind)
    for start in _PARAGRAPHS:
        text, count = re.subn(f"\n\n{start}", f"\n\n**{start}**", text)
        if not count:
            log.warning(f"The docstring of {kind.__name__} has no paragraph '{start}'.")
    defaults = {spec.name: spec.default for spec in fields(kind) if spec.name != "model"}
    meanings = {k: v for base in reversed(kind.__mro__) for k, v in _parsed(base)[1].items()}
    for name in defaults.keys() - meanings.keys():
        log.warning(f"{kind.__name__} does not describe its option '{name}' under 'Args:'.")
    for name in own.keys() - defaults.keys():
        log.warning(f"{kind.__name__} describes '{name}', which is none of its options.")

    def table(names: list[str]) -> str:
        rows = [(f"`{name}`", _code(defaults[name]), meanings.get(name, "")) for name in names]
        return _table(("Option", "Default", "Meaning"), rows)

    declared = own.keys() | inspect.get_annotations(kind).keys()
    first = [name for name in defaults if name in declared]
    shared = [name for name in reversed(defaults) if name not in declared]
    return [
        text,
        *([table(first)] if first else []),
        *_further_calls(kind),
        f"<details markdown><summary>Shared options: {', '.join(shared)}</summary>",
        table(shared),
        "</details>",
    ]


def _parsed(documented: Any) -> tuple[str, dict[str, str]]:
    """A docstring's prose, and the meaning of each of its `Args:`."""
    sections = griffe.Docstring(documented.__doc__ or "").parse("google", warnings=False)
    text = "\n\n".join(part.value for part in sections if part.kind == "text")
    args = [arg for part in sections if part.kind == "parameters" for arg in part.value]
    return text, {name.strip(): arg.description for arg in args for name in arg.name.split(",")}


def _further_calls(kind: type) -> Iterator[str]:
    """The documented methods that this class has and its bases have not."""
    for name, call in vars(kind).items():
        is_new = not any(hasattr(base, name) for base in kind.__bases__)
        if is_new and inspect.isfunction(call) and call.__doc__ and not name.startswith("_"):
            _, *given = inspect.signature(call).parameters.values()
            bare = inspect.Signature([arg.replace(annotation=arg.empty) for arg in given])
            text, args = _parsed(call)
            yield f"**`.{name}{bare}`** {text}"
            yield "\n".join(f"- `{arg}`: {meaning}" for arg, meaning in args.items())


def _api() -> Iterator[str]:
    saved = [getattr(import_module(module), name) for name, module in sorted(SAVED.items())]
    results = [kind for kind in saved if issubclass(kind, Result)]
    groups = {
        "`ww`": [getattr(ww, name) for name in sorted(ww.__all__, key=str.casefold)],
        "`ww.trust`": [getattr(ww.trust, name) for name in ww.trust.__all__],
        "Results": [Result, CaseResult, *results],
        "`whenwhy.app.server`": [serve],
        "`whenwhy.data.chunks`": [open_chunked],
    }
    # A class shows the members that a guide speaks of. The others serve whenwhy's own code.
    guides = "".join(path.read_text(encoding="utf-8") for path in _ROOT.glob("docs/*.md"))
    promised = set(re.findall(r"[.`]([a-z]\w*)", guides))
    for title, objects in groups.items():
        yield f"## {title}"
        for one in objects:
            is_built_by_users = one not in groups["Results"]
            options = {
                "members": [name for name in vars(one) if name in promised and _has_doc(one, name)],
                "merge_init_into_class": is_built_by_users,
                "separate_signature": is_built_by_users,
            }
            yield f"::: {one.__module__}.{one.__name__}\n    options: {json.dumps(options)}"


def _has_doc(owner: Any, name: str) -> bool:
    member = getattr(owner, name)
    return (inspect.isroutine(member) or inspect.isdatadescriptor(member)) and bool(member.__doc__)


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    context = group.make_context("whenwhy", [], resilient_parsing=True)
    records = {
        name: [param.get_help_record(context) for param in command.params]
        for name, command in group.commands.items()
    }
    counts = Counter(record for own in records.values() for record in own)
    shared = [record for record, count in counts.items() if count > len(records) / 2]

    def table(chosen: list[tuple[str, str]]) -> str:
        return _table(("Option", "Meaning"), [(f"`{flag}`", text) for flag, text in chosen])

    for name, own in records.items():
        yield f"## `whenwhy {name}`"
        yield group.commands[name].help
        if particular := [record for record in own if record not in shared]:
            yield table(particular)
        if len(particular) < len(own):
            lacking = [f"`{flag.split()[0]}`" for flag, text in shared if (flag, text) not in own]
            exceptions = f", but for {', '.join(lacking)}" if lacking else ""
            yield f"It takes the [shared options](#shared-options){exceptions}."
    yield "## Shared options"
    yield table(shared)


def _summary(kind: type) -> str:
    return _parsed(kind)[0].split("\n\n")[0]


def _code(value: Any) -> str:
    return f"`{value!r}`".replace("'", '"')


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower()})"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |".replace("\n", " ") for line in lines)
