"""The Quarto project: _quarto.yml and the templates, as shipped or as a user has copied them."""

import shutil
from pathlib import Path

import yaml

from prsladder.errors import InputError

CONFIGURATION, STYLE = "_quarto.yml", Path("templates", "style")


def shipped_project() -> Path:
    """A wheel has the project inside the package; an editable install has it at the top of the checkout."""
    packaged = Path(__file__).parent / "project"
    return packaged if packaged.is_dir() else Path(__file__).parents[2]


def choose_template(template: str | Path | None, kind: str) -> Path:
    if template is None:
        return shipped_project() / "templates" / f"{kind.removeprefix('pooled_')}.qmd"
    path = Path(template).absolute()
    if path.suffix.lower() not in (".qmd", ".ipynb") or not path.is_file():
        raise InputError(
            f"The template '{template}' is not a .qmd or .ipynb file that exists. "
            "`prsladder templates FOLDER` writes templates to start from."
        )
    return path


def lay_out(template: Path, folder: Path) -> None:
    """Give a scratch folder the settings and styles that lie around the template, else the shipped ones."""
    project = template.parent.parent
    if not ((project / CONFIGURATION).is_file() and (project / STYLE).is_dir()):
        project = shipped_project()
    # Only the contents are copied: a read-only installation would otherwise give a read-only scratch folder.
    _copy(project, [*(project / STYLE).rglob("*")], folder)
    try:
        settings = yaml.safe_load((project / CONFIGURATION).read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"The {CONFIGURATION} above the template is not valid YAML: {error}") from error
    # The project's own steps are for a direct `quarto render`.
    settings = dict(settings or {}, project={"type": "default"})
    (folder / CONFIGURATION).write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")


def copy_templates(folder: str | Path) -> list[Path]:
    """Copy _quarto.yml and the templates into `folder` for editing. No file is ever overwritten."""
    project, folder = shipped_project(), Path(folder)
    files = [project / CONFIGURATION, *project.glob("templates/*.qmd"), *(project / STYLE).glob("*.*")]
    for file in files:
        if (taken := folder / file.relative_to(project)).exists():
            raise InputError(f"'{taken}' exists already. Name another folder, or move that file away.")
    return _copy(project, sorted(files), folder)


def _copy(project: Path, files: list[Path], folder: Path) -> list[Path]:
    copies = []
    for file in filter(Path.is_file, files):
        copy = folder / file.relative_to(project)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copies.append(Path(shutil.copyfile(file, copy)))
    return copies
