"""A report's sections as Markdown, in the file that carries them to the template's kernel."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from prsladder.report.prose import to_markdown

if TYPE_CHECKING:
    from prsladder.report.exhibits import Content

_FILE = "sections.json"


def markdown(contents: "list[Content]", folder: Path) -> str:
    """Paragraphs and exhibits as Markdown for a document that lies beside `folder`."""
    return "\n\n".join(to_markdown(c if isinstance(c, str) else c.text(folder.name)) for c in contents if c)


def write_text(sections: "Mapping[str, list[Content]]", folder: Path) -> None:
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    text = {name: markdown(contents, folder) for name, contents in sections.items()}
    (folder / _FILE).write_text(json.dumps(text), encoding="utf-8")


def read_text(folder: Path) -> dict[str, str]:
    return json.loads((folder / _FILE).read_bytes())
