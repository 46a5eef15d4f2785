"""From a release folder to reports and manuscript files."""
