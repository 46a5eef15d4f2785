"""From a parameters file to a release folder."""
