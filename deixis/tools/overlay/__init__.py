"""Intersections, differences, contacts and distances between many shapes, and the area of masks under them."""
