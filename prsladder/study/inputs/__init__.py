"""From a site's data files to the cohort of an analysis."""
