"""Reading and writing images and class rasters."""
