"""Shows a page in a notebook."""

from html import escape
from pathlib import Path

from emcom.runs.files import read_text


def framed(page: Path) -> str | None:
    """The page in a frame whose scripts cannot reach the notebook. With None, a notebook shows the `repr`."""
    if not page.exists():
        return None
    text = read_text(page)
    style = "width: 100%; height: 720px; border: 0"
    return f'<iframe title="emcom report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(text)}"></iframe>'
