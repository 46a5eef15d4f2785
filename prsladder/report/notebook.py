"""Turn a template into a notebook and execute it, once, in this interpreter's environment."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager

from prsladder.errors import InputError
from prsladder.report.quarto import Quarto


def execute(template: Path, parameters: dict[str, str], folder: Path, quarto: Quarto) -> Path:
    """Run the template with `folder` as its working folder, and return the executed notebook."""
    source, executed = folder / "template.ipynb", folder / "report.ipynb"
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
