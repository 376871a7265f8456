"""Speed, memory and accuracy measurements. Run one with `python -m bench.NAME --help`."""
