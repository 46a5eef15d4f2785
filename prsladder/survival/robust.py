"""The sandwich variance of a Cox fit (Lin and Wei 1989), and the Wald test that goes with it."""

import numpy as np

from prsladder.survival.compiled import Floats, Integers, gram
from prsladder.survival.cox import CoxFit, score_test


def variance_of_sums(residuals: Floats, cluster: Integers) -> Floats:
    """The variance of the sums of `residuals` (terms by rows), when only rows of different clusters are independent."""
    totals = np.array([np.bincount(cluster, term) for term in residuals])
    return gram(totals, np.arange(len(totals)), np.ones(totals.shape[1]))


def robust_covariance(fit: CoxFit, cluster: Integers) -> Floats:
    """As R's ``coxph(cluster=)``. `cluster` numbers each person's from 0."""
    naive = fit.covariance
    return naive @ variance_of_sums(fit.score_residuals(), cluster[fit.data.sets.persons]) @ naive


def wald_test(estimates: Floats, covariance: Floats) -> float:
    """The statistic for all `estimates` being 0. NaN if their covariance is singular, as with too few clusters."""
    statistic, rank = score_test(estimates, covariance)
    return statistic if rank == len(estimates) else np.nan
