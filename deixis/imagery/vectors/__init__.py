"""Reading and writing GIS layers."""
