"""The templates' environment. Every value is escaped unless it is `Markup`.

A page extends `page.html` and fills its `content` block; `macros.html` has tables and fact lists.
"""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from emcom.errors import EmcomError
from emcom.plurals import counted
from emcom.report import wording
from emcom.runs.files import user_path, write_atomic, writing

_OWN_MARK = b'<p class="brand">emcom report</p>'


def with_code(text: str) -> Markup:
    """Escaped text, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


environment = Environment(
    loader=PackageLoader("emcom.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters.update(
    number=wording.number,
    cell=wording.cell,
    interval=wording.interval,
    counted=counted,
    listed=wording.listed,
    lead=wording.lead,
    with_code=with_code,
    metric_name=wording.metric_name,
)


def render(template: str, /, **context: Any) -> Markup:
    """A file of `templates/`, filled in."""
    return Markup(environment.get_template(template).render(context))


def page_path(out: str | Path, name: str) -> Path:
    """Where a user wants a page: an HTML file, or a folder for one called `name`. Never some other file."""
    path = user_path(out)
    if path.is_dir() or not (path.suffix or path.exists()):
        path /= name
    if path.suffix.lower() not in (".html", ".htm"):
        raise EmcomError(f"{path} is no place for a web page. Give --out a folder, or a name that ends in .html.")
    if not (path.is_file() and path.stat().st_size == 0):
        check_replaceable(path, _OWN_MARK)
    return path


def check_replaceable(path: Path, mark: bytes) -> None:
    """Refuses to replace anything but a file that holds the mark of emcom's own."""
    with writing(path):
        if path.exists() and not (path.is_file() and mark in path.read_bytes()):
            raise EmcomError(f"{path} exists and is not a report of emcom's. Move it, or choose another --out.")


def write_page(out: Path, template: str = "page.html", /, *, title: str, **context: Any) -> Path:
    """Write a whole page. The plain `page.html` shows `body`, under `title` and an optional `subtitle`."""
    write_atomic(out, render(template, title=title, **context))
    return out
