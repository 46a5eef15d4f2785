"""The parameters file: its keys, its limits, and the plan that several sites share."""
