"""Putting a new release in its place only after its reports are rendered."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prsladder.errors import RESULTS_NOTE, InputError, command
from prsladder.study.release import writing
from prsladder.study.release.folder import POOLED_KINDS, copy_release, kind_of_release

Renderer = Callable[[Path], object]


def require_outside_release(out: Path) -> None:
    """What is written inside a release folder would leave the biobank with it."""
    for folder in (out, *out.parents):
        if kind_of_release(folder):
            raise InputError(f"'{folder}' is a release folder. Choose an output folder outside it.")


@contextmanager
def publishing(out: Path, render: Renderer | None) -> Iterator[Path]:
    """A folder to write a release in, which is then rendered and becomes `out/release`.

    If rendering fails, the results are still published, and a note on the error says where. They do
    not replace an earlier release that has a report, but go to `out/release-unrendered`.
    """
    out = out.resolve()
    require_outside_release(out)
    release, unrendered, staging = out / "release", out / "release-unrendered", out / ".prsladder-staging"
    with writing.removed_if_empty(out), writing.locked(out / "staging"):
        shutil.rmtree(staging, ignore_errors=True)
        try:
            yield staging / "release"
            is_pooled = kind_of_release(staging / "release") in POOLED_KINDS
            if is_pooled and kind_of_release(release) not in (None, *POOLED_KINDS):
                raise InputError(
                    f"'{out}' holds a site's own release. Choose another folder for the pooled one."
                )
            try:
                if render:
                    render(staging / "release")
            except BaseException as error:
                place = unrendered if any(release.glob("report.*")) else release
                copy_release(staging / "release", place)
                error.add_note(f"{RESULTS_NOTE} Render them here or elsewhere: {command('render', place)}")
                raise
            copy_release(staging / "release", release)
            writing.remove_outputs(unrendered)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
