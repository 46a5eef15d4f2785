"""A reader who tries to get small counts back from released tables. It shares no code with the protection.

The unknowns are the cells of full cross-tabulations: level by status, and band of score or risk by cause and
interval of time. Each released count is a sum of such cells, and so is each count that a percentage, a rate or
an interval gives away. The exact tables tell it only the layout, and the truth against which it is judged.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

CAUSES = {"n_events": "event", "n_competing": "competing", "n_censored": "censored"}
STATUSES = list(CAUSES.values())


@dataclass
class Claim:
    name: str
    cells: frozenset
    true: float
    seen: float  # missing when it is neither shown nor given away
    flagged: bool


def _blank(value):
    return value is None or value != value


class Reader:
    def __init__(self, exact, released, delayed_entry):
        self.exact, self.released, self.delayed_entry = exact, released, delayed_entry
        self.claims, self.balances = [], []
        self.totals = {status: {("total", status)} for status in STATUSES}
        self.everyone = set().union(*self.totals.values())
        self.timeline = None
        self.flow()
        self.levels()
        self.risk_groups()
        self.predicted_risks()

    def rows(self, table, keys):
        """Each exact row with its released counterpart, which is empty if the row was thinned away."""
        if table not in self.exact:
            return []

        def name(row):
            return tuple(None if _blank(row[key]) else row[key] for key in keys if key in row)

        shown = {name(row): row for row in self.released.get(table, pd.DataFrame()).to_dict("records")}
        return [(row, shown.get(name(row), {})) for row in self.exact[table].to_dict("records")]

    def claim(self, table, cells, true, shown, column, given_away=math.nan):
        seen = shown.get(column, math.nan)
        flagged = column in shown.get("suppressed", "").split(";")
        if not _blank(true):
            self.claims.append(Claim(f"{table}.{column}", frozenset(cells), true, seen, flagged))
            # A value that is given away counts only where its digits do give the count.
            if _blank(seen) and abs(given_away - true) < 0.5:
                self.claims.append(Claim(f"{table}.{column}, derived", frozenset(cells), true, true, False))

    def flow(self):
        steps = self.rows("participants_flow", ["step"])
        for place, (true, shown) in enumerate(steps):
            later = {("excluded", row["step"]) for row, _ in steps[place + 1 :]}
            self.claim("flow", self.everyone | later, true["n"], shown, "n")
            self.claim("flow", {("excluded", true["step"])}, true["n_excluded"], shown, "n_excluded")
        lacking = [pair for pair in self.rows("participants_missing", ["variable"]) if pair[0]["n_missing"]]
        if len(lacking) == 1:
            self.claim(
                "missing", {("excluded", "missing")}, lacking[0][0]["n_missing"], lacking[0][1], "n_missing"
            )
        for true, shown in self.rows("ladder_table", ["model"]):
            parameters = round(true["n_events"] / true["events_per_parameter"])
            self.claim("ladder", self.everyone, true["n"], shown, "n")
            derived = shown["events_per_parameter"] * parameters
            self.claim("ladder", self.totals["event"], true["n_events"], shown, "n_events", derived)
        for true, shown in self.rows("entry_check", []):
            self.claim(
                "entry", self.totals["event"] | self.totals["competing"], true["n_exits"], shown, "n_exits"
            )

    def levels(self):
        def cells(variable, level, column="all"):
            statuses = STATUSES if column == "all" else [column]
            return {("total", s) if _blank(level) else (variable, level, s) for s in statuses}

        rows = self.rows("cohort_table", ["variable", "level", "column"])
        levels, sizes = defaultdict(lambda: defaultdict(int)), {}
        for true, shown in rows:
            if true["role"] == "persons":
                sizes[true["column"]] = true["n"], shown["n"]
            elif not _blank(true["level"]):
                levels[true["variable"]][true["level"]] += true["n"] * (true["column"] == "all")
            derived = shown["percent"] * sizes[true["column"]][1] / 100
            where = cells(true["variable"], true["level"], true["column"])
            self.claim("cohort_table", where, true["n"], shown, "n", derived)
        for variable, counts in levels.items():
            labels = [*counts, *(["unknown"] if sum(counts.values()) < sizes["all"][0] else [])]
            for status in STATUSES:
                self.balances.append(({(variable, label, status) for label in labels}, self.totals[status]))
        if "competing" not in sizes:
            self.balances.append((self.totals["competing"], set()))
        counted = [("cohort_counts", ["group"]), ("subgroup_counts", ["variable", "subgroup"])]
        for table, keys in [*counted, ("subgroup_coefficients", ["variable", "subgroup", "term"])]:
            for true, shown in self.rows(table, keys):
                variable, level = true.get("variable", "t1_status"), true.get("subgroup", true.get("group"))
                for column, status in {"n": "all", **CAUSES}.items():
                    where = cells(variable, None if level == "all" else level, status)
                    self.claim(table, where, true.get(column), shown, column)

    def risk_groups(self):
        tables = [
            f"cumulative_risk_{name}"
            for name in ("overall_risks", "overall_curves", "risks", "curves", "top")
        ]
        rows = {table: self.rows(table, ["score", "cut_prob", "group", "time"]) for table in tables}
        times = sorted({true["time"] for table in rows.values() for true, _ in table if true["time"] > 0})
        moments = [*times, math.inf]  # each stands for the interval that ends then
        total = self.exact["cohort_counts"]["n"].iloc[0]
        spans, cuts = {}, defaultdict(lambda: {0, total})
        for true, _ in [pair for table in tables[::2] for pair in rows[table]]:
            score, cut, group = true.get("score"), true.get("cut_prob"), true["group"]
            low = spans[score, cut, group - 1][1] if group > 1 else 0
            spans[score, cut, group] = low, low + true["n"]
            cuts[score].add(low)

        def cells(score, span, kinds, keep=lambda moment: True):
            bands = [cut for cut in cuts[score] if span[0] <= cut < span[1]]
            return set(product([("score", score)], bands, kinds, filter(keep, moments)))

        for score in {None, *cuts}:
            for kind, moment in product([*STATUSES, "entry"], moments):
                here = [
                    cells(name, (0, total), [kind], lambda m, moment=moment: m == moment)
                    for name in (score, None)
                ]
                self.balances.append(tuple(here))
        for status in STATUSES:
            self.balances.append((cells(None, (0, total), [status]), self.totals[status]))
        if not self.delayed_entry:
            self.balances.append((cells(None, (0, total), ["entry"]), set()))
            self.timeline = lambda horizon: cells(None, (0, total), ["event"], lambda m: m <= horizon)
            self.times = times
        for table, true, shown in [(name, *pair) for name in tables for pair in rows[name]]:
            score, time = true.get("score"), true["time"]
            span = spans[score, true.get("cut_prob"), true["group"]]
            size = span[1] - span[0]
            if "n" in true:
                # The size of a quantile group follows from the total.
                derived = size if not _blank(self.released["cohort_counts"]["n"].iloc[0]) else math.nan
                self.claim(
                    table, cells(score, span, STATUSES), size, shown | {"suppressed": ""}, "n", derived
                )
            for column, risk in zip(CAUSES, ["risk", "competing_risk", "none"], strict=True):
                if time > 0 and column in true:
                    where = cells(score, span, [CAUSES[column]], lambda m, time=time: m <= time)
                    self.claim(table, where, true[column], shown, column, shown.get(risk, math.nan) * size)
            if not self.delayed_entry:
                later = cells(score, span, STATUSES, lambda m, time=time: m > time)
                self.claim(table, later, true["n_at_risk"], shown, "n_at_risk")
        for true, shown in self.rows("horizon_support", ["horizon"]):
            if self.timeline and true["horizon"] in times:
                self.claim("support", self.timeline(true["horizon"]), true["n_events"], shown, "n_events")

    def predicted_risks(self):
        for counts, _ in self.rows("assessment_counts", ["horizon"]):
            horizon, n = counts["horizon"], counts["n"]
            events, others, removed = ({("horizon", horizon, kind)} for kind in ("event", "other", "removed"))
            self.balances += [(events | others | removed, self.everyone)]
            self.balances += [(events | {("horizon", horizon, "late event")}, self.totals["event"])]
            if self.timeline and horizon in self.times and not counts["n_removed"]:
                self.balances.append((events, self.timeline(horizon)))

            def at(table, keys, horizon=horizon):
                return [
                    pair for pair in self.rows(table, [*keys, "horizon"]) if pair[0]["horizon"] == horizon
                ]

            for true, shown in at("calibration_models", ["model"]):
                self.claim("calibration", events | others, n, shown, "n")
                self.claim("calibration", removed, true["n_removed"], shown, "n_removed")
                from_error = (shown["oe_ratio"] / shown["oe_ratio_se"]) ** 2
                for derived in (
                    from_error,
                    shown["oe_ratio"] * shown["expected_events"],
                    shown["observed_risk"] * n,
                ):
                    self.claim(
                        "calibration", events, true["observed_events"], shown, "observed_events", derived
                    )
                self.one_ranking(at, true["model"], counts, events, others, not _blank(shown["n"]))
            self.subgroups(at("subgroup_calibration", ["variable", "subgroup", "model"]), horizon, events)

    def one_ranking(self, at, model, counts, events, others, total_shown):
        def of_model(table, keys):
            return [pair for pair in at(table, ["model", *keys]) if pair[0]["model"] == model]

        groups, n = of_model("calibration_groups", ["group"]), counts["n"]
        above = {
            true["threshold"]: true for true, _ in of_model("thresholds_threshold_counts", ["threshold"])
        }
        edges = np.cumsum([0, *(true["n"] for true, _ in groups)]).tolist()
        cuts = {*edges, *(n - true["n_above"] for true in above.values())}

        def cells(low, high, kinds=("event", "other")):
            return set(product([(model, counts["horizon"])], [c for c in cuts if low <= c < high], kinds))

        self.balances += [(cells(0, n, ["event"]), events), (cells(0, n, ["other"]), others)]
        for (true, shown), low, high in zip(groups, edges, edges[1:], strict=False):
            size = true["n"] if total_shown and abs(true["n"] - n / len(groups)) <= 1 else math.nan
            self.claim("groups", cells(low, high), true["n"], shown | {"suppressed": ""}, "n", size)
            derived = shown["observed_risk"] * true["n"]
            self.claim("groups", cells(low, high, ["event"]), true["n_events"], shown, "n_events", derived)
        for true, shown in of_model("thresholds_optimism", ["threshold", "measure"]) or [
            (true | {"measure": measure}, {"apparent": shown[measure]})
            for true, shown in of_model("thresholds_models", ["threshold"])
            for measure in ("above", "sensitivity")
        ]:
            top, value = above[true["threshold"]], shown.get("apparent", math.nan)
            low = n - top["n_above"]
            if true["measure"] == "above":
                self.claim("above", cells(low, n), top["n_above"], {}, "n", value * n)
            if true["measure"] == "sensitivity" and not counts["n_censored"]:
                self.claim(
                    "sensitivity",
                    cells(low, n, ["event"]),
                    top["n_events_above"],
                    {},
                    "n",
                    value * counts["n_events"],
                )

    def subgroups(self, rows, horizon, events):
        inside = defaultdict(set)
        for true, shown in rows:
            variable, level = true["variable"], true["subgroup"]
            early, late = (variable, level, horizon, "early"), (variable, level, horizon, "late")
            inside[variable].add(early)
            self.balances.append(({early, late}, {(variable, level, "event")}))
            derived = (shown["oe_ratio"] / shown["oe_ratio_se"]) ** 2
            self.claim("subgroup", {early}, true["observed_events"], shown, "observed_events", derived)
        for variable, early in inside.items():
            self.balances.append((early | {(variable, horizon, "others")}, events))

    def leaks(self, min_count):
        """What the reader learns that the policy forbids."""
        seen = [claim for claim in self.claims if not _blank(claim.seen)]
        found = [f"{claim.name} is wrong" for claim in seen if claim.seen != claim.true]
        found += [f"{claim.name} is {claim.seen}" for claim in seen if 0 < claim.seen < min_count]
        for one, other in combinations({claim.cells: claim for claim in seen}.values(), 2):
            if 0 < abs(one.seen - other.seen) < min_count and (
                one.cells < other.cells or other.cells < one.cells
            ):
                found.append(f"{one.name} and {other.name} differ by {abs(one.seen - other.seen)}")
        return found + self.solved(seen, min_count)

    def solved(self, seen, min_count):
        """Hidden counts with one feasible value, and cells that must hold a few persons."""
        equations = [
            *((claim.cells, set(), claim.seen) for claim in seen),
            *((*pair, 0) for pair in self.balances),
        ]
        hidden = list({claim.cells: claim for claim in self.claims if claim.flagged}.values())
        cells = set().union(
            *(left | right for left, right, _ in equations), *(claim.cells for claim in hidden)
        )
        place = {cell: index for index, cell in enumerate(sorted(cells, key=repr))}

        def sums(sets):
            entries = np.array(
                [(row, place[cell]) for row, cells in enumerate(sets) for cell in cells]
            ).reshape(-1, 2)
            return sparse.csr_array(
                (np.ones(len(entries)), entries.T.astype(int)), shape=(len(sets), len(place))
            )

        matrix = sums([left for left, _, _ in equations]) - sums([right for _, right, _ in equations])
        values = [value for _, _, value in equations]
        targets = sparse.csr_array(
            sparse.vstack([sums([c.cells for c in hidden]), sparse.eye_array(len(place))])
        )
        names = [claim.name for claim in hidden] + [str(cell) for cell in place]
        low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)

        def explore(objective):
            for sign in (1, -1):
                solution = linprog(sign * objective, A_eq=matrix, b_eq=values, bounds=(0, 1e6))
                assert solution.success, "the released numbers contradict each other"
                np.minimum(low, targets @ solution.x, out=low)
                np.maximum(high, targets @ solution.x, out=high)

        def suspects():
            is_hidden = np.arange(len(names)) < len(hidden)
            pinned = is_hidden & (np.floor(high + 1e-6) <= np.ceil(low - 1e-6))
            return np.flatnonzero(pinned | ((low > 1e-6) & (high < min_count - 1e-6)))

        rng = np.random.default_rng(1)
        for _ in range(3):
            explore(rng.normal(size=len(place)))
        for target in suspects():
            if target in suspects():
                explore(targets[[target]].toarray()[0])
                if target in suspects():
                    return [f"{names[target]} lies in [{low[target]:.0f}, {high[target]:.0f}]"]
        return []


def masked_naively(exact, min_count):
    """What a script that blanks each small count, and nothing else, would release."""
    released = {}
    for name, table in exact.items():
        counts = [column for column in table if column in ("n", "observed_events") or column.startswith("n_")]
        small = (table[counts] > 0) & (table[counts] < min_count)
        released[name] = table.assign(
            **table[counts].mask(small),
            suppressed=[";".join(small.columns[row]) for row in small.to_numpy(bool)],
        )
    return released
