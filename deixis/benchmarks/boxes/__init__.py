"""Scores the choice among given boxes, with GeoSelect's formulas as a baseline."""
