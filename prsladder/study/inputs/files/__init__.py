"""Users' data files: every format is read as text, then parsed in one place and joined on the id."""
