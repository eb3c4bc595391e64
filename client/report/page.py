"""Puts the page together from its templates, its style and its scripts."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cobeam.analysis.wording import duration

_SCRIPTS = ("elements", "tree", "traces", "problem", "sources", "app")


def render_page(
    title: str,
    data: Mapping[str, object],
    sections: Mapping[str, Markup] = {},
    trails: Iterable[str] = (),
) -> Iterator[str]:
    """Write the page. Without `sections`, its script asks the server for all that it shows."""
    static = files(__package__) / "static"
    parts = ((static / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    script = '"use strict";\n' + "\n".join(parts)
    return (
        _templates()
        .get_template("page.html")
        .generate(
            title=title,
            data=data,
            sections=sections,
            trails=trails,
            style=Markup((static / "page.css").read_text(encoding="utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def render_section(template: str, **values: object) -> Markup:
    return Markup(_templates().get_template(f"{template}.html").render(values))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "percent": lambda share: "" if share is None else f"{share:.1%}",
        "duration": duration,
    }
    return environment
