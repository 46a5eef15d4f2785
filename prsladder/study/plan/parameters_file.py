"""Reading a parameters file into the analyses of one site. A fault is shown with its line."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prsladder.arguments import nearest, quoted
from prsladder.phrases import mid_sentence
from prsladder.study.plan import limits
from prsladder.study.plan.conditions import label_of
from prsladder.study.plan.faults import explained
from prsladder.study.plan.overrides import LISTINGS, MAIN, Overrides, merged, named
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.typed_yaml import Document, Location, read_yaml


@dataclass(frozen=True)
class PlannedAnalysis:
    """An endpoint's main analysis, or one of its sensitivity analyses. The labels are for readers."""

    endpoint: str
    name: str
    endpoint_label: str
    label: str
    parameters: Parameters

    @property
    def is_main(self) -> bool:
        return self.name == MAIN

    @property
    def key(self) -> tuple[str, str]:
        return self.endpoint, self.name

    @property
    def place(self) -> str:
        """Its name in a message."""
        return ", ".join(name for name in self.key if name != MAIN) or MAIN

    @property
    def only_in_overview(self) -> bool:
        """Whether its rows of the overview are all that it releases."""
        return not self.is_main and self.parameters.parts == ["hazard_ratios"]


@dataclass(frozen=True)
class SitePlan:
    """Each endpoint's main analysis comes before its others. Without an overview there is only one analysis."""

    title: str
    analyses: list[PlannedAnalysis]
    has_overview: bool

    @property
    def first(self) -> Parameters:
        """For what all the analyses share, such as the site and its disclosure policy."""
        return self.analyses[0].parameters

    @property
    def models(self) -> set[str]:
        """The sites or files whose models are validated here."""
        return {each.parameters.model for each in self.analyses if each.parameters.model}


def read_plan(path: str | PathLike[str], site: str | None = None) -> SitePlan:
    """The analyses of the study, or of one of its sites."""
    document = read_yaml(Path(path))
    of_site = _site_overrides(document, site)
    endpoints = named(document, "endpoints", of_site)
    if not endpoints and any(each.keys.get("endpoints") for each in of_site):
        raise document.error(None, f"the site '{site}' removes every endpoint. Leave it one.")
    chains = _analyses(document, of_site)
    if len(chains) > limits.ANALYSES:
        raise document.error(None, f"there are {len(chains)} analyses, and the limit is {limits.ANALYSES}.")
    has_overview = bool(endpoints) or len(chains) > 1
    context = {"folder": Path(path).absolute().parent, "site": site, "among_others": has_overview}
    title = merged(of_site).get("title") or Parameters.model_fields["title"].default

    analyses: list[PlannedAnalysis] = []
    for (endpoint, name), (of_endpoint, own) in chains.items():
        parameters = _validated(document, [*of_site, *of_endpoint, *own], context, is_main=name == MAIN)
        parameters, course = _named_by_conditions(parameters)
        parameters = _with_death_named(parameters)
        default = next(
            (each.endpoint_label for each in analyses if each.endpoint == endpoint), course or endpoint
        )
        endpoint_label = _label(parameters, endpoint, of_endpoint, default if endpoints else title)
        label = _label(parameters, name, own, "Main analysis" if name == MAIN else name)
        if endpoints or own:
            own_title = f"{endpoint_label}: {label}" if own else endpoint_label
            parameters = parameters.model_copy(update={"title": own_title})
        analyses.append(PlannedAnalysis(endpoint, name, endpoint_label, label, parameters))
    return SitePlan(title, analyses, has_overview)


def read_parameters(path: str | PathLike[str], site: str | None = None) -> Parameters:
    """The parameters of the plan's first analysis, which is its only one without `endpoints` or `sensitivity`."""
    return read_plan(path, site).first


def site_names(path: str | PathLike[str]) -> list[str]:
    """The file's sites, each one after the sites whose models it validates."""
    document = read_yaml(Path(path))
    top = _top_level(document)
    validated = {}
    for name, overrides in named(document, "sites", [top]).items():
        chains = _analyses(document, [top, *overrides]).values()
        validated[name] = [merged([top, *overrides, *first, *then]).get("model") for first, then in chains]

    def depth(name: str, seen: list[str]) -> int:
        sources = {model for model in validated[name] if isinstance(model, str)} - {name, *seen}
        return max((1 + depth(each, [*seen, name]) for each in sources if each in validated), default=0)

    return sorted(validated, key=lambda name: depth(name, []))


def output_folder(path: str | PathLike[str], site: str | None, out: str | PathLike[str] | None) -> Path:
    """Where `release` and `private` go. The default is the parameters file's path without its ending."""
    path = Path(path)
    default = path.parent / (path.stem if path.suffix else f"{path.name}-output")
    return (default if out is None else Path(out).expanduser()).resolve() / (site or "")


def parameters_schema() -> dict[str, Any]:
    """The JSON Schema with which editors complete and check a parameters file."""
    schema = Parameters.model_json_schema()
    # An override gives only what differs, so no key can be required here.
    for section in [schema, *schema["$defs"].values()]:
        section.pop("required", None)
    entries = {"type": "object", "additionalProperties": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}
    for key, listing in LISTINGS.items():
        schema["properties"][key] = entries | {"description": listing.description}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _top_level(document: Document) -> Overrides:
    if not isinstance(document.content, dict):
        raise document.error(None, "a parameters file needs the keys `data`, `cohort` and `horizons`.")
    return Overrides((), document.content)


def _site_overrides(document: Document, site: str | None) -> list[Overrides]:
    top = _top_level(document)
    sites = named(document, "sites", [top])
    if site is None:
        if sites:
            raise document.error(None, f"this file has the sites {quoted(sites)}. Name one.")
        return [top]
    if site not in sites:
        known = f"Its sites are {quoted(sites)}." if sites else "It has no `sites`."
        raise document.error(None, f"there is no site '{site}'.{nearest(site, sites)} {known}")
    return [top, *sites[site]]


def _analyses(
    document: Document, of_site: list[Overrides]
) -> dict[tuple[str, str], tuple[list[Overrides], list[Overrides]]]:
    """By endpoint and analysis, the overrides of the one and of the other."""
    chains: dict[tuple[str, str], tuple[list[Overrides], list[Overrides]]] = {}
    for endpoint, of_endpoint in (named(document, "endpoints", of_site) or {MAIN: []}).items():
        for name, own in {MAIN: [], **named(document, "sensitivity", [*of_site, *of_endpoint])}.items():
            chains[endpoint, name] = of_endpoint, own
    return chains


def _validated(
    document: Document, chain: list[Overrides], context: dict[str, Any], is_main: bool
) -> Parameters:
    given = merged(chain)
    if not (is_main or given.get("parts") or given.get("model")):
        given["parts"] = ["hazard_ratios"]
    try:
        return Parameters.model_validate(given, context=context)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "unknown_key")
        location, message = explained(faults[0])
        kinds = {"sites": "site", "endpoints": "endpoint", "sensitivity": "analysis"}
        places = dict.fromkeys(f"{kinds[str(each.location[-2])]} '{each.location[-1]}'" for each in chain[1:])
        prefix = f"for {', '.join(places)}, " if places else ""
        raise document.error(_line(document, chain, location), prefix + message) from None


def _named_by_conditions(parameters: Parameters) -> tuple[Parameters, str | None]:
    """The event takes its condition's label. Also gives an endpoint's label, as in 'Diabetes to stroke'."""
    cohort, dates = parameters.cohort, parameters.cohort.dates
    if dates is None or not parameters.used_conditions:
        return parameters, None
    diagnosis, event = (label_of(names, parameters.conditions) for names in (dates.diagnosis, dates.event))
    if set(dates.event) <= set(dates.death):
        event = event or "Death"
    elif event and dates.event == dates.diagnosis:
        event = f"Recurrent {mid_sentence(event)}"
    if event := cohort.event_labels.event or event:
        cohort = cohort.model_copy(
            update={"event_labels": cohort.event_labels.model_copy(update={"event": event})}
        )
    course = f"{diagnosis} to {mid_sentence(event)}" if diagnosis and event else None
    return parameters.model_copy(update={"cohort": cohort}), course


def _with_death_named(parameters: Parameters) -> Parameters:
    """With dates the competing event is a death. A site that validates a model takes the model's label."""
    cohort, labels = parameters.cohort, parameters.cohort.event_labels
    if not (cohort.dates and cohort.has_competing) or labels.competing or parameters.model:
        return parameters
    label = "Other death" if "death" in (labels.event or "").lower() else "Death"
    cohort = cohort.model_copy(update={"event_labels": labels.model_copy(update={"competing": label})})
    return parameters.model_copy(update={"cohort": cohort})


def _label(parameters: Parameters, name: str, own: list[Overrides], default: str) -> str:
    """An entry's own `title`, or else its name under `labels`."""
    titles = [each.keys["title"] for each in own if each.keys.get("title")]
    return titles[-1] if titles else parameters.labels.get(name, default)


def _line(document: Document, chain: list[Overrides], location: Location) -> int | None:
    """The line of the deepest part of `location` that was typed, in the last overrides first."""
    for depth in range(len(location), 0, -1):
        for overrides in reversed(chain):
            if line := document.lines.get((*overrides.location, *location[:depth])):
                return line
    return None
