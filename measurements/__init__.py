"""Speed, memory and accuracy measurements. Run one with `python -m measurements.NAME --help`."""
