"""Many queries: running them, resuming, Ray, and their merged tables and layers."""
