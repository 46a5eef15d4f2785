"""The files that an author attaches to a manuscript: tables, figures and the PGS Catalog sheets."""

from prsladder.report.manuscript.files import write_catalog, write_figure, write_tables

__all__ = ["write_catalog", "write_figure", "write_tables"]
