"""The command line. Each command imports what it needs when it runs, which keeps `--help` instant."""

import gc
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from prsladder import __version__
from prsladder.commands.console import OTHER_FAULT, USER_FAULT, exit_on_fault, say
from prsladder.errors import InputError, command, short

if TYPE_CHECKING:
    from prsladder.report.render import Renderer
    from prsladder.study.release.folder import Release

FORMATS = ("html", "pdf", "docx")
PATH = click.Path(path_type=Path)


def _formats(context: click.Context, parameter: click.Parameter, typed: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(typed.lower().replace(",", " ").split()))
    if names != ("none",) and not (names and set(names) <= set(FORMATS)):
        raise click.BadParameter(f"'{typed}' is not a list out of {','.join(FORMATS)}, nor none.")
    return () if names == ("none",) else names


formats_option = click.option(
    "--formats",
    default=",".join(FORMATS),
    show_default=True,
    callback=_formats,
    help="Reports to render. `none` stops at the protected results, and needs no Quarto.",
)
jobs_option = click.option("--jobs", type=click.IntRange(1, 1024), help="Cores to use.  [default: all]")
site_option = click.option("--site", metavar="NAME", help="One of the file's sites.  [default: all]")
out_option = click.option("--out", type=PATH, help="Output folder.  [default: PARAMS without its ending]")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="prsladder")
def main() -> None:
    """Polygenic scores and time to disease progression, from one parameters file to a protected report."""
    gc.set_threshold(50_000)  # at the default, collections take a sixth of the time of the imports


@main.command()
@click.option("--out", type=PATH, default="prsladder-demo", show_default=True, help="Output folder.")
@formats_option
@jobs_option
def demo(out: Path, formats: tuple[str, ...], jobs: int | None) -> None:
    """Simulate a biobank, and run a study on it."""
    with exit_on_fault():
        from prsladder.commands.demo import write_demo

        params = write_demo(out)
        say(f"Wrote simulated data and {params}")
    with exit_on_fault(out / "private"):
        _run(params, None, out, formats, jobs, None)


@main.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, default="study.yml", show_default=True, help="The file to write.")
def init(data: tuple[Path, ...], out: Path) -> None:
    """Write a parameters file from the columns of DATA."""
    with exit_on_fault():
        from prsladder.commands.init import write_parameters

        write_parameters(data, out)
    click.echo(f"Wrote {out}. Correct its guesses, then run: {command('check', out)}")


@main.command()
@click.argument("params", type=PATH)
@site_option
@out_option
def check(params: Path, site: str | None, out: Path | None) -> None:
    """Show joins, exclusions, events and horizons, without fitting."""
    _for_each_site(params, site, out, lambda name: _check(params, name, out), models_needed=False)


@main.command()
@click.argument("params", type=PATH)
@site_option
@out_option
@formats_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to send the bootstrap to.")
@click.option(
    "--forget-earlier", is_flag=True, help="No earlier release of the output folder left the biobank."
)
def run(
    params: Path,
    site: str | None,
    out: Path | None,
    formats: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    forget_earlier: bool,
) -> None:
    """Run the study that PARAMS describes."""
    work = partial(_run, forget_earlier=forget_earlier, all_sites=site is None)
    _for_each_site(params, site, out, lambda name: work(params, name, out, formats, jobs, scheduler))


@main.command()
@click.argument("folder", type=PATH)
@click.option("--out", type=PATH, help="The folder to write.  [default: packet, in FOLDER]")
def packet(folder: Path, out: Path | None) -> None:
    """Gather what an output checker needs to sign the release in FOLDER."""
    with exit_on_fault():
        from prsladder.study.packet import write_packet

        for line in write_packet(folder, out).lines():
            click.echo(line)


@main.command()
@click.argument("release", type=PATH)
@formats_option
@click.option("--template", type=PATH, help="Your own copy of a report template.")
@click.option("--out", type=PATH, help="Write the files here, and leave the release as it is.")
@jobs_option
def render(
    release: Path, formats: tuple[str, ...], template: Path | None, out: Path | None, jobs: int | None
) -> None:
    """Rebuild tables, figures and reports from a release folder."""
    with exit_on_fault():
        from prsladder.report.render import render

        for report in render(release, formats, template, out=out, jobs=jobs):
            click.echo(f"Report: {short(report)}")


@main.command()
@click.argument("releases", metavar="RELEASE...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="Output folder.")
@click.option("--same-outcome", is_flag=True, help="The sites name one outcome in different ways.")
@formats_option
@jobs_option
def pool(
    releases: tuple[Path, ...], out: Path, same_outcome: bool, formats: tuple[str, ...], jobs: int | None
) -> None:
    """Pool the release folders of several biobanks."""
    with exit_on_fault():
        from prsladder.study.pooling import pool_releases

        release = pool_releases(
            releases, out, _renderer(formats, None, jobs, earlier=out / "release"), same_outcome
        )
        for note in release.manifest["notes"]:
            say(note)
        _list_outputs(release)


@main.command()
@click.argument("folder", type=PATH)
def templates(folder: Path) -> None:
    """Copy the report templates to FOLDER, for editing."""
    with exit_on_fault():
        from prsladder.report.project import copy_templates
        from prsladder.study.release.writing import writing_to

        with writing_to(folder):
            copy_templates(folder)
    click.echo(f"Copied the templates to {folder}. Point `template:` in a parameters file at your copy.")


@main.command()
def schema() -> None:
    """Print the JSON Schema of the parameters file."""
    with exit_on_fault():
        from prsladder.study.plan.parameters_file import parameters_schema
        from prsladder.study.release.writing import json_text

        click.echo(json_text(parameters_schema()), nl=False)


def _for_each_site(
    params: Path,
    site: str | None,
    out: Path | None,
    work: Callable[[str | None], None],
    models_needed: bool = True,
) -> None:
    """One site's failure stops only the sites that validate its model."""
    with exit_on_fault():
        from prsladder.study.plan.parameters_file import output_folder, read_plan, site_names

        names: list[str | None] = [*site_names(params)] if site is None else [site]
    failed: dict[str | None, int] = {}
    for name in names or [None]:
        if len(names) > 1:
            click.echo(f"== {name} ==")
        try:
            with exit_on_fault():
                models = read_plan(params, name).models
            with exit_on_fault(output_folder(params, name, out) / "private"):
                if models_needed and (lost := sorted(model for model in models if model in failed)):
                    raise InputError(f"The site '{lost[0]}' failed, so it has no new model to validate.")
                work(name)
        except SystemExit as stop:
            if stop.code not in (USER_FAULT, OTHER_FAULT):
                raise
            failed[name] = cast(int, stop.code)
    if failed and len(names) > 1:
        say(f"{len(failed)} of {len(names)} sites failed: {', '.join(map(str, failed))}")
    sys.exit(min(failed.values(), default=0))


def _run(
    params: Path,
    site: str | None,
    out: Path | None,
    formats: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    *,
    forget_earlier: bool = False,
    all_sites: bool = False,
) -> None:
    from prsladder.commands.summary import summary_lines
    from prsladder.study.pipeline import load_study

    study = load_study(params, site, out, jobs=jobs, client=scheduler)
    renderer = _renderer(formats, study.plan.first.template, jobs, earlier=study.out / "release")
    if renderer:
        renderer.start(study.plan)
    if forget_earlier and all_sites and site:  # the later sites' releases are about to be forgotten too
        sites = study.history.sites
        study.history = replace(study.history, sites=sites[: sites.index(study.out) + 1])
    release = study.write(renderer, forget_earlier=forget_earlier)
    for line in summary_lines(release):
        click.echo(line)
    _list_outputs(release)
    click.echo(f"Exact results, which stay here: {short(study.out / 'private')}")


def _check(params: Path, site: str | None, out: Path | None) -> None:
    from prsladder.commands.check import check_study
    from prsladder.commands.check_codes import print_code_counts
    from prsladder.study.loading import ModelNotMade
    from prsladder.study.pipeline import read_study

    try:
        study = read_study(params, site, out, {}, on_read=print_code_counts)
    except ModelNotMade:
        study = read_study(params, site, out, {}, with_models=False, on_read=print_code_counts)
        say("The model to validate is not here yet, so levels and score scales are not compared with it.")
    _require_template(study.plan.first.template)
    for paragraph in check_study(study):
        click.echo(paragraph + "\n")


def _renderer(
    formats: tuple[str, ...], template: Path | None, jobs: int | None, earlier: Path
) -> "Renderer | None":
    if not formats:
        return None
    from prsladder.report.render import Renderer

    _require_template(template)
    return Renderer(formats, template, jobs=jobs, earlier=earlier)


def _require_template(template: Path | None) -> None:
    if template and not template.is_file():
        raise InputError(f"The template '{template}' does not exist. Correct `template`, or remove it.")


def _list_outputs(release: "Release") -> None:
    if others := release.unlisted_files():
        say(
            f"Warning: The release folder also holds {', '.join(others[:5])}{' and more' * (len(others) > 5)}, "
            "which this run neither wrote nor checked. Move them out before you hand the folder over."
        )
    for report in (f"report.{name}" for name in FORMATS):
        if report in release.manifest["files"]:
            click.echo(f"Report: {short(release.folder / report)}")
    click.echo(f"Release folder: {short(release.folder)}")
