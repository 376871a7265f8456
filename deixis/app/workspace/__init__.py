"""What the app keeps on disk: images with their layers and verdicts, and queries with their finds."""
