"""Why a program chose as it did, read from what the executor recorded."""
