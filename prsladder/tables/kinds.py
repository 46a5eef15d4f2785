"""The disclosure kinds: what a column's numbers depend on, and so could give away."""

from enum import StrEnum, auto


class Kind(StrEnum):
    """Within the rules that a table names, a column's kind selects the one that applies to it."""

    KEY = auto()  # describes no persons
    PRIVATE = auto()  # never leaves private/
    POOLED = auto()  # computed from released tables alone
    TERM = auto()  # a term's name, which may hold the label of a rare level

    # Counts among the persons of the row.
    PERSONS = auto()
    EVENTS = auto()
    COMPETING = auto()
    CENSORED = auto()
    AT_RISK = auto()
    LEFT_OUT = auto()  # excluded at a step, or without a prediction
    MATCHED = auto()  # found in a data file

    # Functions of those counts alone.
    SHARE = auto()  # a count over its total
    EXITS = auto()  # events of either cause
    EVENTS_PER_PARAMETER = auto()

    # Summaries of persons' values.
    MEAN = auto()
    SD = auto()
    QUANTILE = auto()  # may be one person's value
    RAW_QUANTILE = auto()  # the same, on a score's raw scale
    EXTREME = auto()  # is one person's value: shown only when the policy is off

    # Estimates.
    ESTIMATE = auto()  # needs enough persons and events behind it, and gives no count away
    RISK = auto()  # an observed risk: times the persons, it is close to the events
    COMPETING_RISK = auto()  # the same, of the competing event
    CONTRAST = auto()  # the risks of a group and of the reference group
    CASE_SHARE = auto()  # the risks of all groups
    PREDICTED_RISK = auto()  # predicted risks average to the observed risk
    EXPECTED_EVENTS = auto()  # with O/E, they give the events
    OE_RATIO = auto()  # its error is a function of the events
    SLOPE = auto()  # of calibration: rests on the events alone
    AUC = auto()  # a fraction over the pairs of a case and a control
    CONCORDANCE = auto()  # a fraction over the comparable pairs
    BRIER = auto()  # close to p (1 - p), where p is the observed risk
    SCALED_BRIER = auto()  # with the Brier score, it gives p (1 - p)
    CLASSIFICATION = auto()  # the outcomes of the persons on each side of a threshold of risk
    MOVED_EVENTS = auto()  # events that move between categories of risk
    MOVED_NONEVENTS = auto()
    REPLICATES = auto()  # how many failed, which depends on the rarest level's events
    APPARENT = auto()  # as the corrected value of the row's measure

    # The two tails of a predictiveness curve.
    LOW_SHARE = auto()
    HIGH_SHARE = auto()
    LOW_RISK = auto()  # a quantile of risk
    HIGH_RISK = auto()
    LOW_OUTCOMES = auto()
    HIGH_OUTCOMES = auto()
    TAIL_OUTCOMES = auto()  # of both tails
    TAIL_CEILING = auto()  # the observed risk and both shares
