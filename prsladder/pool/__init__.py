"""Meta-analysis across biobanks."""
