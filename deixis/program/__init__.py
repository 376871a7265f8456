"""The spatial language: tree, text form, checker, grammar and executor. No torch and no I/O."""
