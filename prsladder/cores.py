"""How many cores this process may use."""


def usable_cores() -> int:
    """The fewer of those that it is pinned to, and of those that its container's CPU quota pays for."""
    from joblib import cpu_count  # a tenth of a second, which a command with --jobs is spared

    return cpu_count()
