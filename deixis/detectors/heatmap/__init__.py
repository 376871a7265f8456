"""Former place of `instances`, until its last importer has moved."""
