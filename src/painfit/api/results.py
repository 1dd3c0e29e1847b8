"""Results as users get them: tables, posteriors and a report."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from painfit.studies.storage.results import Results, read_results, writing

if TYPE_CHECKING:
    from painfit.report.page import Report


class Analysis(Results):
    """Tables are pandas attributes, such as `.participants`. `.fits` holds posteriors as xarray trees."""

    @cached_property
    def report(self) -> "Report":
        from painfit.report.page import build_report

        return build_report(self)

    def save(self, out: str | Path, report: bool = True) -> None:
        """Write the output folder. One that holds other results is refused."""
        with writing(out, self) as folder:
            if report:
                self.report.write(folder)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def deliver(results: Results, out: str | Path | None = None, report: bool = True) -> Analysis:
    analysis = Analysis(results.manifest, results.tables, results.fits)
    if out is not None:
        analysis.save(out, report)
    return analysis


def load(folder: str | Path) -> Analysis:
    """Open an output folder."""
    return deliver(read_results(folder))
