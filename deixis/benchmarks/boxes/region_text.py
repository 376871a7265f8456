"""The score of the `region-text` baseline, which matches a crop of each candidate with the whole phrase."""

from deixis.arrays import Floats
from deixis.detectors.text.relevance import chances_of_names, names_in_contest
from deixis.imagery.crops import square
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders

_MARGIN, _SIDE = 1.3, 256
_LOGIT_SCALE = 100  # SigLIP was trained to compare whole pictures at about this temperature.


def crop_chance(encoders: Encoders, picture: Picture, xyxy: Floats, phrase: str) -> float:
    """The chance that a close crop of a box shows the phrase, and not one of the general names."""
    own, rivals = names_in_contest(phrase, encoders.models.config.text)
    if scorer := encoders.models.scorer():
        logits = scorer.score([square(picture, xyxy, _MARGIN, _SIDE)], [*own, *rivals])[0]
    else:
        logits = _LOGIT_SCALE * encoders.names([*own, *rivals]) @ encoders.matched_crop(picture, xyxy, _MARGIN)
    return float(chances_of_names(logits, len(own))[0])
