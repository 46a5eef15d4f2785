"""The keys of `screen`."""

from typing import Annotated

from prsladder.study.plan.fields import Many, Name, also
from prsladder.study.plan.mapping import DataFile, under


class ScreenKeys(DataFile):
    """A file of many scores, each of which is fitted alone beside the base model."""

    scores: Many[Name] = []
    """The scores to screen, where `*` stands for any characters. Default: all."""
    missing: Many[float] = []
    """Numbers that stand for a missing score."""


Screen = Annotated[ScreenKeys, under("file"), also({"type": "string"})]
