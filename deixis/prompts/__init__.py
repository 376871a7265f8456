"""Every prompt, as a template beside this file. Users' and models' text goes in through `quoted`."""

import json
from functools import cache
from typing import Any

import jinja2


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("deixis", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment


def render(name: str, **values: Any) -> str:
    """Fill in a prompt. A missing value is an error."""
    return _environment().get_template(f"{name}.jinja").render(**values).strip()
