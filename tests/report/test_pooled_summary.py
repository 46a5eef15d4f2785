"""The verdict of a meta-analysis agrees with its headline, and never denies what every site shows."""

import pandas as pd
import pytest

from prsladder import read_release
from prsladder.report.composition import compose
from prsladder.report.prose import to_markdown
from prsladder.study.pooling import pool_releases
from prsladder.study.release.folder import write_release
from tests.study.test_stored_files import STORED


def summary(tmp_path, estimates, se, **replaced):
    """Of sites that are the stored release with the scores' hazard ratios replaced."""
    stored, sites = read_release(STORED / "first"), []
    for k, estimate in enumerate(estimates):
        results = {name: stored.results[name] for name in ("cohort_counts", "ladder_coefficients")}
        results["ladder_coefficients"] = results["ladder_coefficients"].assign(estimate=estimate, se=se)
        results |= {name: pd.DataFrame([rows[k]]) for name, rows in replaced.items()}
        manifest = stored.manifest | {"site": f"site{k}", "tables": {}}
        if replaced:
            manifest |= {"kind": "external", "adaptations": {"model": {"site": "far", "sha256": "1" * 64}}}
        sites.append(write_release(tmp_path / f"site{k}", manifest, results))
    blocks = compose(pool_releases(sites, tmp_path / "pooled"))["summary"]
    return to_markdown(" ".join(block for block in blocks if isinstance(block, str))).replace("\\", "")


@pytest.mark.parametrize(
    ("estimates", "se", "said"),
    [
        ([0.18, 0.31], 0.02, "adds information.** One standard deviation (SD) higher goes with a 28% higher"),
        ([0.05, 0.12], 0.01, "hazard ratio 1.09 (95%\u00a0CI 1.01 to"),
        ([0.10, 0.11], 0.04, "adds information at each of these sites.** Their common hazard ratio is 1.11"),
        ([-0.3, -0.35], 0.03, "Check that its effect alleles are not flipped"),
        ([0.0, 0.2], 0.03, "Assuming one effect at every site gives 1.11"),
    ],
)
def test_verdicts(tmp_path, estimates, se, said):
    text = summary(tmp_path, estimates, se)
    assert said in text
    assert ("No clear evidence" in text) == (0 in estimates)


def test_calibration_leads_with_the_ratio_of_risks(tmp_path):
    stored = read_release(STORED / "first")
    row = {
        "model": stored.facts.full_model,
        "horizon": 5,
        "evaluation": "external",
        "n": 900,
        "suppressed": "",
    }
    row |= {"observed_events": 90, "oe_ratio": 0.99, "oe_ratio_se": 0.05}
    newer = row | {"oe_ratio": 0.98, "oe_risk_ratio": 0.83, "oe_risk_ratio_se": 0.04}
    text = summary(tmp_path, [0.1, 0.2], 0.1, calibration_models=[row, newer])
    assert text.index("observed to predicted risk") < text.index("0.83 (95%\u00a0CI 0.76 to 0.91) at site1")
    assert text.index("at site1.", text.index("0.83")) < text.index("0.99 (")
    assert "0.98" not in text
