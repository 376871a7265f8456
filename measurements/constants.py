"""Counts the hand-set numbers in detection from text and from examples."""

import ast
from pathlib import Path

import typer

_SECTIONS = "Text", "Lookalikes", "Objects"
_MODULES = "text/*.py", "instances/*.py", "examples/bank.py", "examples/objects.py", "colours.py"
_PLAIN = 0, 0.5, 1, 2  # Within a function these are halves, squares, indices and the like.
_TINY = 1e-5  # A smaller number only keeps a division from zero.


def _numbers(node: ast.AST) -> list[float]:
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]


def _assigned(body: list[ast.stmt]) -> int:
    return sum(
        len(_numbers(each.value)) for each in body if isinstance(each, ast.Assign | ast.AnnAssign) and each.value
    )


def main(package: Path = Path("deixis")) -> None:
    """Print the settings, the modules' constants, and the other numbers that stand in the code."""
    classes = ast.parse((package / "config/tuning.py").read_text()).body
    settings = sum(
        _assigned(each.body) for each in classes if isinstance(each, ast.ClassDef) and each.name in _SECTIONS
    )
    modules = [ast.parse(path.read_text()) for name in _MODULES for path in (package / "detectors").glob(name)]
    constants = sum(_assigned(module.body) for module in modules)
    functions = (each for module in modules for each in module.body if isinstance(each, ast.FunctionDef | ast.ClassDef))
    inline = sum(number not in _PLAIN and number > _TINY for each in functions for number in _numbers(each))
    print(
        f"{settings} settings and {constants} constants, {settings + constants} in all; {inline} more within functions"
    )


if __name__ == "__main__":
    typer.run(main)
