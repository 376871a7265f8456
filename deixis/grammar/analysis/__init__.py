"""The grammar of an analyst's questions: columns, overlays and a value for each feature.

It is strict. A text has a reading only if every one of its words is matched by some rule.
"""
