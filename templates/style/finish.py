"""Run by Quarto after a direct render, to give Word files the layout that `prsladder render` gives them."""

import os
from pathlib import Path

from prsladder.report.word_layout import finish

for output in os.environ["QUARTO_PROJECT_OUTPUT_FILES"].splitlines():
    if output.endswith(".docx"):
        finish(Path(output))
