"""Turn a template into a notebook and execute it, once, in this interpreter's environment."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prsladder.errors import InputError
from prsladder.report.cache import cached
from prsladder.report.quarto import Quarto
from prsladder.report.template import SECTION_MARK

EXECUTED, EXHIBITS = "report.ipynb", "exhibits"


def outline(template: Path, quarto: Quarto) -> dict[str, Any]:
    """A shipped template, executed with a mark in the place of each section. It is the same for any release."""

    def executed() -> bytes:
        with tempfile.TemporaryDirectory(prefix="prsladder-") as folder:
            return execute(template, Path(folder), quarto, release=None).read_bytes()

    return json.loads(cached(f"{template.stem}.ipynb", template.read_bytes(), executed))


def fill(notebook: dict[str, Any], sections: Mapping[str, str]) -> dict[str, Any]:
    """An outline with the sections in their places."""

    def filled(output: dict[str, Any]) -> dict[str, Any]:
        text = "".join(output.get("data", {}).get("text/markdown", "")).strip()
        if not text.startswith(SECTION_MARK):
            return output
        section = sections[text.removeprefix(SECTION_MARK)]
        return output | {"data": {"text/markdown": f"\n{section}\n".splitlines(keepends=True)}}

    cells = [
        cell | {"outputs": list(map(filled, cell["outputs"]))} if "outputs" in cell else cell
        for cell in notebook["cells"]
    ]
    return notebook | {"cells": cells}


def execute(template: Path, folder: Path, quarto: Quarto, release: Path | None) -> Path:
    """Run the template with `folder` as its working folder, and return the executed notebook."""
    import papermill
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager

    parameters = {"release": release and str(release.absolute()), "prepared": EXHIBITS}
    source, executed = folder / "template.ipynb", folder / EXECUTED
    copy = Path(shutil.copyfile(template, source.with_suffix(template.suffix.lower())))
    if copy != source:
        quarto.run("convert", copy.name, folder=folder)

    # A socket's path has to be short, and the user's folder for temporary files need not be.
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as sockets:

        class OwnKernel(AsyncKernelManager):
            """This interpreter, whatever a stale `python3` kernelspec says, and with no open port."""

            def __init__(self, **options: Any) -> None:
                if os.name == "posix":
                    options |= {"transport": "ipc", "ip": str(Path(sockets) / "kernel")}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        try:
            papermill.execute_notebook(
                source,
                executed,
                parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                kernel_manager_class=OwnKernel,
                resources={"metadata": {"path": str(folder)}},
            )
        except papermill.PapermillExecutionError as error:
            raise InputError(
                f"The template '{template.name}' stopped with {error.ename}: {error.evalue}\n"
                f"Correct this cell:\n{error.source}"
            ) from error
    return executed
