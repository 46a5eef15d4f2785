"""A reader who does arithmetic on released estimates. Like the reconstruction, it shares no code with the protection.

Each function yields what it worked out. The exact tables only judge whether a result is true and forbidden.
"""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd


def beside(exact, released, name, keys):
    """The released rows, with their true values in the columns `true_*`."""
    if name not in released:
        return pd.DataFrame(columns=[*keys, "suppressed"])
    return released[name].merge(exact[name].set_index(keys).add_prefix("true_").reset_index(), on=keys)


def digits_shown(value):
    return len(np.format_float_positional(value).partition(".")[2])


def from_subgroup_means(exact, released, min_count):
    """Two groups' means and that of the whole give the groups' weights: O/E their events, a risk their sizes."""
    whole = released.get("calibration_models")
    groups = beside(exact, released, "subgroup_calibration", ["variable", "subgroup", "model", "horizon"])
    for (_, model, horizon), two in groups.groupby(["variable", "model", "horizon"]):
        total = whole[(whole["model"] == model) & (whole["horizon"] == horizon)].iloc[0]
        for count, means, weighted in [
            ("observed_events", 1 / two["oe_ratio"], total["expected_events"]),
            ("n", two["expected_risk"], total["expected_risk"] * total["n"]),
        ]:
            if len(two) == 2 and two[count].isna().all():
                first = (weighted - total[count] * means.iloc[1]) / (means.iloc[0] - means.iloc[1])
                if abs(first - two[f"true_{count}"].iloc[0]) < 0.5:
                    yield f"subgroup means give {count}"


def from_average_predictions(exact, released, min_count):
    """Without censoring, the predicted risks of a model average to the share of events, as does its Brier score."""
    for counts in exact.get("assessment_counts", pd.DataFrame()).itertuples():

        def shown(name, column, horizon=counts.horizon):
            table = released.get(name, pd.DataFrame(columns=["model", "horizon", column]))
            return table.loc[(table["model"] == "base") & (table["horizon"] == horizon), column].astype(float)

        averages = {
            name: shown(name, column).mean(skipna=False)
            for name, column in [
                ("calibration_models", "expected_risk"),
                ("calibration_groups", "expected_risk"),
                ("predictiveness_curve", "risk"),
                ("stability_bins", "risk"),
            ]
        }
        averages["brier"] = 0.5 - abs(0.25 - shown("discrimination_models", "brier").mean()) ** 0.5
        if not counts.n_censored and shown("calibration_models", "observed_events").isna().all():
            for name, risk in averages.items():
                if abs(risk * counts.n - counts.n_events) < 0.5:
                    yield f"{name} gives the events"


def from_the_digits_of_an_auc(exact, released, min_count):
    """Without censoring an AUC is a whole number of pairs over all pairs, which few numbers of events allow."""
    for counts in exact.get("assessment_counts", pd.DataFrame()).itertuples():
        calibration, models = (
            released[name][released[name]["horizon"] == counts.horizon]
            for name in ("calibration_models", "discrimination_models")
        )
        aucs = models["auc"].dropna().to_numpy()
        if len(aucs) and calibration["observed_events"].isna().all() and not counts.n_censored:
            events = counts.n_events + np.arange(-2, 3)
            pairs = 2 * (events * (counts.n - events))[:, None]  # a tie counts half
            off = np.abs(np.round(aucs * pairs) / pairs - aucs)
            if events[(off <= 0.501 * 10.0 ** -max(map(digits_shown, aucs))).all(axis=1)].tolist() == [
                counts.n_events
            ]:
                yield "the AUC gives the events"


def events_above(exact, released):
    """Per model, horizon and threshold with an apparent sensitivity: the true counts above it."""
    keys = ["model", "horizon", "threshold"]
    shown = released.get("thresholds_models", pd.DataFrame(columns=[*keys, "sensitivity"]))
    counts = exact.get("thresholds_threshold_counts", pd.DataFrame(columns=[*keys, "n_above"]))
    return shown[[*keys, "sensitivity"]].merge(counts, on=keys)


def from_neighbouring_sensitivities(exact, released, min_count):
    """Censoring weights are near one, so the difference of two sensitivities counts the events between them."""
    for _, rows in events_above(exact, released).dropna(subset="sensitivity").groupby(["model", "horizon"]):
        if any(0 < low - high < min_count for low, high in pairwise(rows["n_events_above"])):
            yield "two sensitivities differ by a few events"


def from_sensitivities_at_two_horizons(exact, released, min_count):
    """Without a competing event a model ranks alike at all horizons, so a top's events nest in a larger top's."""
    counts = exact.get("assessment_counts")
    if counts is None or "n_competing" in exact["cohort_counts"] or counts["n_removed"].any():
        return
    shown = events_above(exact, released).dropna(subset="sensitivity")
    for _, rows in shown[shown["horizon"].isin(counts.query("n_censored == 0")["horizon"])].groupby("model"):
        for early, late in combinations(rows.sort_values("horizon").itertuples(), 2):
            nested = early.horizon < late.horizon and 0 < early.n_above <= late.n_above
            if nested and 0 < late.n_events_above - early.n_events_above < min_count:
                yield "sensitivities at two horizons differ by a few events"


def from_reclassification(exact, released, min_count):
    """The index of events is the change in the sum of the sensitivities, so it fills in one that is hidden."""
    above = events_above(exact, released)
    for pair in released.get("thresholds_pairs", pd.DataFrame()).itertuples():
        rows = above[above["model"].isin([pair.full, pair.reduced]) & (above["horizon"] == pair.horizon)]
        hidden = rows[rows["sensitivity"].isna()]
        if pair.nri_events == pair.nri_events and len(hidden) == 1:
            total = exact["assessment_counts"].set_index("horizon")["n_events"][pair.horizon]
            n_above = hidden["n_events_above"].iloc[0]
            others = [0, total, *rows.loc[rows["model"] == hidden["model"].iloc[0], "n_events_above"]]
            if any(0 < abs(n_above - other) < min_count for other in others):
                yield "the index gives a hidden sensitivity"


def from_unflagged_blanks(exact, released, min_count):
    """A risk without events is missing. Unless it is flagged like its neighbours, its hidden count is zero."""
    for name in ("cumulative_risk_risks", "cumulative_risk_top", "cumulative_risk_overall_risks"):
        for row in released.get(name, pd.DataFrame()).to_dict("records"):
            flagged = row["suppressed"].split(";")
            for count, risk in [("n_events", "risk"), ("n_competing", "competing_risk")]:
                if count in flagged and risk not in flagged and exact[name][risk].notna().any():
                    yield f"a blank {risk} tells about its hidden count"


def from_the_error_of_a_coefficient(exact, released, min_count):
    """For a variable with two levels, se^2 = 1 / d + 1 / (D - d) gives the d events of the smaller."""
    levels = beside(exact, released, "cohort_table", ["variable", "level", "column"]).dropna(subset="level")
    for name, cause in [("ladder_coefficients", "event"), ("ladder_competing_coefficients", "competing")]:
        for variable, two in levels[levels["column"] == cause].groupby("variable"):
            rows = released.get(name, pd.DataFrame(columns=["term", "se"]))
            errors, total = (
                rows.loc[rows["term"].str.startswith(variable), "se"].dropna(),
                two["true_n"].sum(),
            )
            if len(two) == 2 and two["n"].isna().all() and len(errors):
                fewer = (total - abs(total**2 - 4 * total / errors.iloc[0] ** 2) ** 0.5) / 2
                if abs(fewer - two["true_n"].min()) < 1.5:
                    yield f"{name} gives a level's events"


def from_the_scaled_brier_score(exact, released, min_count):
    """The Brier score over one less the scaled score is p (1 - p), where p is the observed risk."""
    for name, calibration in [
        ("discrimination_models", "calibration_models"),
        ("subgroup_discrimination", "subgroup_calibration"),
    ]:
        if name in released:
            keys = list(released[name].filter(["variable", "subgroup", "model", "horizon"]))
            rows = beside(exact, released, calibration, keys).merge(released[name], on=keys)
            risk = 0.5 - abs(0.25 - rows["brier"] / (1 - rows["scaled_brier"])) ** 0.5
            if (rows["observed_events"].isna() & (abs(risk / rows["true_observed_risk"] - 1) < 0.02)).any():
                yield f"{name} gives a hidden risk"


def from_the_digits_of_a_concordance(exact, released, min_count):
    """Without censoring, Harrell's C of a group is a whole number of pairs for only one size of the group."""
    keys = ["variable", "subgroup", "horizon"]
    counts = exact.get("subgroup_assessment_counts", pd.DataFrame(columns=[*keys, "n_censored"]))
    shown = released.get("subgroup_concordance", pd.DataFrame(columns=[*keys, "n"]))
    rows = shown[shown["n"].isna()].merge(counts[counts["n_censored"] == 0], on=keys, suffixes=("_shown", ""))
    for _, group in rows.groupby(keys):
        values, (size, events) = group["concordance"].dropna().to_numpy(), group[["n", "n_events"]].iloc[0]
        sizes = size + np.arange(-3, 4)
        pairs = (events * sizes - events * (events + 1) / 2)[:, None]
        off = np.abs(np.round(values * pairs) / pairs - values)
        if len(values) and sizes[
            (off <= 0.501 * 10.0 ** -max(map(digits_shown, values))).all(axis=1)
        ].tolist() == [size]:
            yield "a concordance gives the size of a group"


def from_failed_replicates(exact, released, min_count):
    """A share exp(-k) of the resamples lack all k events of a level, and their refits fail."""
    replicates = exact.get("validation_replicates", pd.DataFrame({"failed_refit": []}))
    for name, table in released.items():
        if replicates["failed_refit"].any() and table.filter(["n_boot_used", "failed_refit"]).notna().any(
            axis=None
        ):
            yield f"{name} gives a level's events"


COUNT_COLUMNS = ("n", "n_events", "n_competing", "n_censored", "observed_events")
NESTED_BETWEEN_COHORTS = {
    "participants_flow": ["step"],
    "cohort_counts": ["group"],
    "cohort_table": ["variable", "level", "column"],
    "subgroup_counts": ["variable", "subgroup"],
    "subgroup_calibration": ["variable", "subgroup", "model"],
    "horizon_support": [],
    "calibration_models": ["model"],
    "cumulative_risk_overall_risks": [],
}
NESTED_IN_ONE_COHORT = {
    "cumulative_risk_risks": ["score", "group"],
    "cumulative_risk_top": ["score", "group"],
}


def from_two_releases(old, new, min_count):
    """What comes from subtracting two releases, of which one's persons are among the other's.

    A count is paired with the one in the same place at any time. Each release has `tables`, `exact` and `export`.
    """
    found = set()
    sizes = [each.exact["cohort_counts"]["n"].iloc[0] for each in (old, new)]
    for name, keys in (
        NESTED_BETWEEN_COHORTS | (NESTED_IN_ONE_COHORT if sizes[0] == sizes[1] else {})
    ).items():
        both = [exact_counts(each, name, keys) for each in (old, new)]
        pairs = both[0].merge(both[1], on=[*keys, "count"])
        if name in NESTED_IN_ONE_COHORT:
            alike = (pairs["size_x"] - pairs["size_y"]).abs() < min_count
            pairs = pairs[
                alike & (pairs["count"] != "n")
            ]  # the sizes of quantile groups follow from the total
        if (pairs["value_x"] - pairs["value_y"]).abs().between(1, min_count - 1).any():
            found.add(f"{name} differs by a few")
    if sizes[0] - sizes[1] == 1:

        def pc1(tables):
            return tables["cohort_table"].query("variable == 'PC1'")["mean"].iloc[0]

        true = np.dot([pc1(old.exact), -pc1(new.exact)], sizes)
        for where, mean in [
            ("the cohort table", lambda each: pc1(each.tables)),
            ("model.json", lambda each: each.export["models"]["base"]["term_means"]["PC1"]),
        ]:
            if abs(np.dot([mean(old), -mean(new)], sizes) - true) < 0.05:
                found.add(f"{where} gives one person's value")
    return sorted(found)


def exact_counts(release, name, keys):
    """The counts that a table shows as they are, one to a row, beside the true persons of their rows."""
    shown, exact = release.tables[name], release.exact[name]
    counts = [column for column in COUNT_COLUMNS if column in shown]
    rounded = shown.get("rounded", pd.Series("", shown.index)).str.split(";")
    kept = {column: shown[column].mask([column in names for names in rounded]) for column in counts}
    table = shown[keys].fillna("").assign(size=exact["n"], **kept)
    return table.melt([*keys, "size"], counts, "count").dropna(subset="value")


INFERENCES = (
    from_subgroup_means,
    from_average_predictions,
    from_the_digits_of_an_auc,
    from_neighbouring_sensitivities,
    from_sensitivities_at_two_horizons,
    from_reclassification,
    from_unflagged_blanks,
    from_the_error_of_a_coefficient,
    from_the_scaled_brier_score,
    from_the_digits_of_a_concordance,
    from_failed_replicates,
)


def inferred(exact, released, min_count):
    return sorted({found for infer in INFERENCES for found in infer(exact, released, min_count)})
