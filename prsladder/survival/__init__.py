"""Survival estimators: arrays in, arrays out."""
