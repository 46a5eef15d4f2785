"""One evaluation engine (apparent, corrected, external) and the measures that it runs."""
