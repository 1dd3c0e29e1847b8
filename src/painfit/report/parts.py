"""What a report is made of. All text in these parts is plain text, which the page escapes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

METHODS = "Methods"  # the title of the section that is also saved as text


@dataclass(frozen=True)
class Picture:
    name: str  # of its file under figures/
    caption: str
    draw: Callable[[], Figure]  # called with the report's style in force
    folded: str = ""  # if given, the picture is hidden behind this title until it is clicked


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # with headings as the reader should see them
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Notice:
    text: str
    good: bool = False


@dataclass(frozen=True)
class Heading:
    text: str


Part = str | Picture | Table | Bullets | Notice | Heading  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    pages: Mapping[str, str] = field(default_factory=dict)  # more HTML files, by path in the folder
