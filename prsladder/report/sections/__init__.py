"""The content of the reports. A section is a function from a release's findings to sentences and exhibits."""
