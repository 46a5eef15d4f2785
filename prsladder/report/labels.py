"""The results' codes in a reader's words."""

ELIGIBILITY = {"filters": "Outside the plan’s filters", "no_diagnosis": "No first diagnosis"}


def exclusion_reasons(event: str) -> dict[str, str]:
    """By the steps of the table `participants_flow`."""
    return {
        "missing": "A missing value",
        "prior_event": f"{event} at or before diagnosis",
        "no_recruitment_age": "No age at recruitment",
        "historical": f"{event} before recruitment",
        "prevalent_dropped": "Diagnosed before recruitment",
        "nonpositive_followup": "No follow-up after entry",
    }
