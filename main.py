"""Runs the `deixis` command from a checkout."""

from deixis.cli import main

if __name__ == "__main__":
    main()
