"""From a table of persons to a cohort: rules, exclusions, summary and the simulator."""
