"""A class for every pixel, from a raster, a checkpoint or examples."""
