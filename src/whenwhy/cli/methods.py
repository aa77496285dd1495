"""`whenwhy methods`. It reads the methods' source, since importing them all takes seconds."""

import ast
from functools import cache
from importlib.resources import files


def methods() -> None:
    """List the methods, with what each needs of the model."""
    from whenwhy.api.registry import METHODS

    for name, (module, kind) in METHODS.items():
        module = f"whenwhy.{module}"
        summary = (ast.get_docstring(_class(module, kind)[1]) or "").splitlines()[0]
        print(f"{name:<23}needs {_needs(module, kind):<11}{summary}")


def _needs(module: str, kind: str) -> str:
    """What the class says, or else the first base that asks for more than labels."""
    module, definition = _class(module, kind)
    for line in definition.body:
        match line:
            case ast.Assign([ast.Name("needs")], ast.Constant(needs)) | ast.AnnAssign(
                ast.Name("needs"), value=ast.Constant(needs)
            ):
                return str(needs)
    inherited = (_needs(module, ast.unparse(base)) for base in definition.bases)
    return next((needs for needs in inherited if needs != "labels"), "labels")


def _class(module: str, name: str) -> tuple[str, ast.ClassDef]:
    """The module that defines what `module` calls `name`, and the definition."""
    for line in _parsed(module).body:
        if isinstance(line, ast.ClassDef) and line.name == name:
            return module, line
        if isinstance(line, ast.ImportFrom) and name in (alias.name for alias in line.names):
            return _class(str(line.module), name)
    raise LookupError(f"{module} has no class {name}")


@cache
def _parsed(module: str) -> ast.Module:
    package, *path = module.split(".")
    return ast.parse((files(package) / f"{'/'.join(path)}.py").read_bytes())
