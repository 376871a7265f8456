"""From a heatmap, of a noun or of examples, to separate objects."""
