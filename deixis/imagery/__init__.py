"""Pictures and annotations in; masks, overlays and vectors out."""
