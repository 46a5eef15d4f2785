"""The protected form of a table, once the counts to hide are chosen."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder.disclosure.context import ExactRow
from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.ledger import CountId
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rounding import approximated, significant, with_derived_ratios
from prsladder.disclosure.rule import KEY, Rule
from prsladder.disclosure.ruled import ColumnRules, RuledTable

DIGITS_BESIDE_ROUNDED_COUNTS = 2


@dataclass(frozen=True)
class WrittenTable:
    frame: pd.DataFrame
    n_cells: int  # those that describe persons, without the points of curves
    n_points: int  # the cells of points of curves
    n_points_left_out: int


@dataclass(frozen=True)
class Writer:
    disclosed: Disclosed
    policy: Policy

    def allows(self, rule: Rule) -> bool:
        hidden = self.disclosed.hidden
        if rule.count in self.disclosed.rounded:
            return True
        return rule.supported and not any(count in hidden for count in rule.reveals)

    def shown_count(self, count: CountId) -> int:
        return self.disclosed.rounded.get(count) or self.policy.rounded(self.disclosed.counts[count])

    def table(self, ruled: RuledTable) -> WrittenTable:
        """A hidden cell is empty and named in `suppressed`. A row of hidden points of a curve is left out."""
        n_cells, points_shown, points_hidden = 0, np.zeros(len(ruled.rows)), np.zeros(len(ruled.rows))
        states = []
        for group in ruled.groups:
            allowed = np.array([self.allows(rule) for rule in group.rules])
            point = np.array([rule.curve_point for rule in group.rules])
            counted = np.array([rule.is_estimate or rule.count is not None for rule in group.rules]) & ~point
            present = group.present.sum(axis=1)
            n_cells += int(np.where(allowed, present, len(group.columns))[counted].sum())
            points_shown += present * (point & allowed)
            points_hidden += present * (point & ~allowed)
            states.append((allowed, ~allowed & ~point))
        kept = np.flatnonzero((points_shown > 0) | (points_hidden == 0))

        places = kept.tolist()
        cells = {name: [values[row] for row in places] for name, values in ruled.columns.items()}
        flags: dict[str, dict[str, list[bool]]] = {"rounded": {}, "suppressed": {}}
        for group, (allowed, flagged) in zip(ruled.groups, states, strict=True):
            rounded = [self._is_rounded(group.rules[row]) for row in places] if self.disclosed.rounded else []
            for name in group.columns:
                cells[name] = self._column(ruled, group, name, kept, allowed)
                flags["rounded"][name], flags["suppressed"][name] = rounded, flagged[kept].tolist()
        for flag, by_column in flags.items():
            names = [name for name in ruled.columns if any(by_column.get(name, ()))]
            if names or flag == "suppressed":
                cells[flag] = [
                    ";".join(name for name in names if by_column[name][row]) for row in range(len(kept))
                ]
        table = pd.DataFrame(cells)
        for group in ruled.groups:
            if "hr" in group.columns and (self.disclosed.approximate or self.disclosed.rounded):
                table = with_derived_ratios(
                    table, np.array([self._is_coarse(group.rules[row]) for row in places], bool)
                )
        if any(rule.label for group in ruled.groups for rule in group.rules):
            # One row for all the rare levels of a variable, whose number would bound their sizes.
            table = table.drop_duplicates(ignore_index=True)
        return WrittenTable(
            table, n_cells, int((points_shown + points_hidden).sum()), int(points_hidden.sum())
        )

    def _is_coarse(self, rule: Rule) -> bool:
        rounded = self.disclosed.rounded
        return self.disclosed.approximate or (
            bool(rounded) and any(count in rounded for count in rule.reveals)
        )

    def _is_rounded(self, rule: Rule) -> bool:
        return rule.count is not None and bool(self.disclosed.rounded.get(rule.count))

    def _column(
        self, ruled: RuledTable, group: ColumnRules, name: str, kept: np.ndarray, allowed: np.ndarray
    ) -> list[Any]:
        present, digits = (
            group.present[:, group.columns.index(name)].tolist(),
            ruled.table.column(name).digits,
        )
        rows, rules = ruled.rows, group.rules
        return [
            (self._cell(rows[row], name, rules[row], digits) if present[row] else rows[row][name])
            if shown
            else math.nan
            for row, shown in zip(kept.tolist(), allowed[kept].tolist(), strict=True)
        ]

    def _cell(self, row: ExactRow, name: str, rule: Rule, digits: int) -> Any:
        value = row[name]
        if rule.count is not None:
            return self.shown_count(rule.count)
        if rule is KEY or not rule.is_estimate or not self.policy.enabled:
            return rule.label or value
        approximate = self._is_coarse(rule)
        if rule.formula and (approximate or self.policy.round_to > 1):
            return significant(rule.formula(self.shown_count), digits)
        if approximate:
            value = approximated(row, name, rule, self.policy)
        all_digits = rule.all_digits_with and self.disclosed.shown.issuperset(rule.all_digits_with)
        if rule.decimals is not None and not all_digits:
            return round(float(value), rule.decimals) + 0.0
        if self.policy.round_to > 1 and rule.from_counts:
            return significant(value, DIGITS_BESIDE_ROUNDED_COUNTS)
        return significant(value, digits)
