"""A query's side of the review: making verdicts, asking for them on sheets, and sampling for an estimate."""
