"""Tables and figures, drawn from protected results."""
