"""What it takes to repeat the analysis, and the check of the fit by another library."""

from collections.abc import Iterator, Mapping
from typing import Any

from prsladder.disclosure.policy import Policy
from prsladder.display.table import Column
from prsladder.report.checklist import catalog_id
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, markup, see, sentences, series
from prsladder.report.sections import authors
from prsladder.report.sections.common import table, text_column
from prsladder.report.sources import cite

AGREEMENT = 1e-3  # lifelines stops its iterations sooner, so smaller differences are its own
REPEATABLE = (
    "The same data, plan, seed and versions give identical results files. Each file’s hash is in manifest.json, "
    "and ‘prsladder render’ rebuilds this report from the release folder alone."
)
_NAMES = {"python": "Python"}


def setting_text(value: Any) -> str:
    if isinstance(value, dict):
        given = {key: inner for key, inner in value.items() if inner is not None}
        parts = (
            f"{k}: {{{setting_text(v)}}}" if v and isinstance(v, dict) else f"{k}: {_nested(v)}"
            for k, v in given.items()
        )
        return "; ".join(parts) or ("default" if value else "none")
    if isinstance(value, list):
        return ", ".join(map(_nested, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _nested(value: Any) -> str:
    return f"[{setting_text(value)}]" if isinstance(value, list) else setting_text(value)


def _power_of_ten(value: float) -> str:
    digit, _, exponent = f"{value:.0e}".partition("e")
    return f"{digit}\u00a0×\u00a010" + markup(f"^{int(exponent)}^".replace("-", "−"))


def _independent_check(f: Findings) -> str:
    check = f.facts.independent_check
    if not check:
        return f.omitted("independent_check")
    difference = check.max_difference
    return sentences(
        f"As an independent check, the full model was fitted again with {check.library} "
        f"{check.version} "
        f"{cite('davidson')}"
        + (", both fits using the same seeded subsample" if check.subsample else "")
        + ".",
        f"The largest difference between the two fits’ coefficients was about {_power_of_ten(difference)}.",
        difference > AGREEMENT and "That is more than rounding explains, and should be looked into.",
    )


def reproducibility(f: Findings) -> Iterator[Content]:
    yield heading("Plan, seed and versions", "plan")
    yield f"{see('tbl-plan')} records the plan and {see('tbl-versions')} the software and the hashes. {REPEATABLE}"
    yield _independent_check(f)
    yield plan_table(f)
    model = (f.manifest.get("adaptations") or {}).get("model") or {}
    hashes = {
        "Plan": f.manifest["plan_hash"],
        "Local columns and codes": f.manifest.get("mapping_hash"),
        "model.json": model.get("sha256") or f.manifest["files"].get("model.json"),
    }
    yield versions_table(f.manifest, f.policy, hashes)
    yield from availability(f)


def plan_table(f: Findings) -> Content:
    plan = {
        key: value for key, value in f.plan.items() if key != "conditions"
    }  # they have a table of their own
    if plan["entry_lag"]:
        plan["entry_lag"] = f.duration(plan["entry_lag"])
    columns = [Column("Setting", plan), text_column("Value", map(setting_text, plan.values()))]
    return table("plan", "The analysis plan, in the words of the parameters file", columns)


def versions_table(manifest: Mapping[str, Any], policy: Policy, hashes: Mapping[str, str | None]) -> Content:
    lines = [
        ("Run", "Seed", str(manifest["seed"])),
        ("Run", "Disclosure policy", policy.label),
        *(("Versions", _NAMES.get(name, name), version) for name, version in manifest["versions"].items()),
        *(("SHA-256 hashes", name, digest) for name, digest in hashes.items() if digest),
    ]
    groups, names, values = zip(*lines, strict=True)
    title = "Seed, software and hashes" if hashes else "Seed and software"
    return table("versions", title, [Column("Item", names), text_column("Value", values)], groups=groups)


def availability(f: Findings) -> Iterator[Content]:
    yield heading("Availability", "availability")
    if export := f.facts.export:
        yield (
            "The file model.json holds every model’s coefficients and baseline hazards, and no person’s "
            "data. Another biobank can validate the models from it."
            if export.released
            else sentences("The models were not exported as model.json.", export.reason)
        )
    if deposited := [f"{f.score(s)} as {id}" for s in f.scores if (id := catalog_id(f.reporting, s))]:
        yield f"The PGS Catalog has the variants and weights of {series(deposited)}."
    for score in f.scores:
        source = (f.reporting.get("scores") or {}).get(score) or {}
        yield from authors.supplied(source, weights=f"Weights of {f.score(score)}")
    yield from authors.supplied(
        f.reporting, model_availability="Model", data_availability="Data", code_availability="Code"
    ) or authors.not_supplied(f, "how to obtain the data or the code")
    yield from authors.supplied(
        f.reporting,
        ethics="Ethics",
        funding="Funding",
        conflicts="Conflicts of interest",
        protocol="Protocol",
        registration="Registration",
        patient_involvement="Patient and public involvement",
        acknowledgement="Acknowledgement",
    )
