"""The release folder: what may leave a biobank, and how it is written and read."""

from prsladder.study.release.folder import read_release

__all__ = ["read_release"]
