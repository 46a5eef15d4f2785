"""Disclosure control: what may leave a biobank."""
