"""Disclosure control: the only way from exact results to something that may leave a biobank."""
