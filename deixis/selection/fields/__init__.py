"""What each word of a phrase makes of the candidates, in closed form."""

from deixis.selection.fields.degree import Cue, Degree
from deixis.selection.fields.frame import heading

__all__ = ["Cue", "Degree", "heading"]
