"""Drawing functions. Each takes protected frames only, so a figure cannot show what its table hides."""
