"""Fine and Gray's (1999) risk sets, with Geskus's (2011) weights for delayed entry, and without expanding rows.

A person with a competing event at T stays at risk at t > T with the weight P(t) / P(T), where P(t) is the chance
to have entered before t and not been censored before it. The product-limit estimate of P(t) is proportional to the
number at risk at t over the all-cause Kaplan-Meier survival just before t.
"""

import numpy as np

from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.risk_sets import Order, Retained, RiskSets, Sets
from prsladder.survival.sums import sum_at_risk


def log_chance_observed(intervals: Floats, exits: Flags, stratum: Integers) -> tuple[Floats, Integers]:
    """For each person with an event of either cause, log P at that time, and the stretch of time that it lies in.

    Values of P compare only within a stretch. One ends with its stratum, or where all at risk have an event.
    """
    sets = RiskSets(Order.of(intervals, stratum), exits).whole
    at_risk = np.empty(len(sets.deaths))
    sum_at_risk(sets, sets.counts, at_risk)
    emptied = at_risk == sets.deaths
    steps = np.log1p(-np.where(emptied, 0, sets.deaths / at_risk))
    by_time = np.log(at_risk) - (np.cumsum(steps) - steps)
    persons, time = sets.persons[sets.events], sets.hi[sets.events] - 1
    log_chance, stretch = np.zeros(len(exits)), np.zeros(len(exits), np.int64)
    log_chance[persons], stretch[persons] = by_time[time], (np.cumsum(emptied) - emptied)[time]
    return log_chance, stretch


def with_retained(
    sets: Sets, competing: Flags, log_chance: Floats, stretch: Integers, stratum: Integers
) -> Sets:
    """The same risk sets, in which the persons with a `competing` event stay. The arrays are per person."""
    at_time = np.empty(len(sets.deaths), np.int64)  # a person with an event at each time
    at_time[sets.hi[sets.events] - 1] = sets.persons[sets.events]

    def ratio(later: Integers, earlier: Integers) -> Floats:
        comparable = (stratum[later] == stratum[earlier]) & (stretch[later] == stretch[earlier])
        return np.exp(np.where(comparable, log_chance[later] - log_chance[earlier], -np.inf))

    rows = np.flatnonzero(competing[sets.persons] & (sets.hi < len(at_time))).astype(np.uint32)
    first_weights = ratio(at_time[sets.hi[rows]], sets.persons[rows])
    return sets._replace(
        retained=Retained(rows, first_weights, np.append(0.0, ratio(at_time[1:], at_time[:-1])))
    )
