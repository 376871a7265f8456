"""Many queries: data sets, metrics, the resumable runner and its reports."""
