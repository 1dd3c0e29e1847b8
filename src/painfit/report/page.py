"""Turn a document into one self-contained page, with each figure also as a vector file."""

import base64
import html
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import jinja2
import pandas as pd

from painfit.report.drawing import as_svg
from painfit.report.parts import METHODS, Bullets, Document, Heading, Picture
from painfit.report.words import shown
from painfit.studies.storage.results import Results, safe_file_name

# The module whose `document` function makes each command's report. Only the one needed is imported.
_DOCUMENTS = {
    "fit": "fitting.document",
    "reliability": "reliability.document",
    "score": "scoring.document",
    "subgroups": "scoring.subgroups",
    "recover": "planning.recovery",
    "power": "planning.power",
}


@dataclass(frozen=True)
class Report:
    html: str
    figures: dict[str, bytes]  # SVG, by file name
    pages: dict[str, str]  # more HTML files, by path
    methods: str  # the methods and references, as plain text

    def write(self, folder: Path) -> None:
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text(self.html, encoding="utf-8")
        (folder / "methods.txt").write_text(self.methods, encoding="utf-8")
        for figure, svg in self.figures.items():
            (folder / "figures" / f"{figure}.svg").write_bytes(svg)
        for path, page in self.pages.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(page, encoding="utf-8")

    def _repr_html_(self) -> str:
        """A frame keeps the page's style and the notebook's apart."""
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)  # links stay in the frame
        return f'<iframe srcdoc="{html.escape(page)}" style="width:100%;height:800px;border:0"></iframe>'


def build_report(results: Results) -> Report:
    module = import_module(f"painfit.report.{_DOCUMENTS[results.manifest['command']]}")
    return render(module.document(results))


def render(document: Document) -> Report:
    figures: dict[str, bytes] = {}

    def embed(picture: Picture) -> str:
        svg = figures[safe_file_name(picture.name, figures)] = as_svg(picture.draw)
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    environment = jinja2.Environment(loader=jinja2.PackageLoader("painfit.report", "."), autoescape=True)
    environment.filters |= {
        "embed": embed,
        "shown": shown,
        "column_classes": _column_classes,
        "kind": lambda part: type(part).__name__,
    }
    page = environment.get_template("template.html").render(document=document)
    return Report(page, figures, dict(document.pages), _methods(document))


def _methods(document: Document) -> str:
    lines: list[str] = []
    for part in (part for section in document.sections if section.title == METHODS for part in section.parts):
        match part:
            case str(text) | Heading(text):
                lines.append(text)
            case Bullets(items):
                lines += items
    return "".join(f"{line}\n\n" for line in lines)


def _column_classes(frame: pd.DataFrame) -> list[str]:
    """Numbers are set to the right, and only long text may wrap."""
    classes = []
    for _, column in frame.items():
        cells = list(map(shown, column))
        is_number = all(re.fullmatch(r"[-+<%.,e\d ]*", cell) for cell in cells)
        classes.append(
            "number" if is_number else "short" if max(map(len, cells), default=0) <= 24 else "long"
        )
    return classes
