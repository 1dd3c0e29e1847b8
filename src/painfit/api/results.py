"""Results as users get them: tables, posteriors and a report."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from painfit.studies.storage.folder import claimed, write_results
from painfit.studies.storage.records import Manifest
from painfit.studies.storage.results import Results, read_results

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
        with claimed(out, self.manifest) as folder:
            self._write(folder, report)

    def _write(self, folder: Path, report: bool) -> None:
        write_results(folder, self, lambda place: self.report.write(place) if report else None)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def run_job(manifest: Manifest, run: Callable[[], Results], out: str | Path | None, report: bool) -> Analysis:
    """The folder is claimed first, so that one which cannot be used costs no sampling."""
    if out is None:
        return _as_analysis(run())
    with claimed(out, manifest) as folder:
        analysis = _as_analysis(run())
        analysis._write(folder, report)
    return analysis


def deliver(results: Results, out: str | Path | None, report: bool) -> Analysis:
    """For a job that takes no time."""
    return run_job(results.manifest, lambda: results, out, report)


def load(folder: str | Path) -> Analysis:
    """Open an output folder."""
    return _as_analysis(read_results(folder))


def _as_analysis(results: Results) -> Analysis:
    return Analysis(results.manifest, results.tables, results.fits)
