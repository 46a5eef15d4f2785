"""The ladder of Cox models, its tests, its predictions and its export."""
