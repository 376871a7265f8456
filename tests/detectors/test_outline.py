"""The box that a segmenter is given for an object."""

from types import SimpleNamespace

import numpy as np
import pytest

from deixis.config import Config, Segmentation
from deixis.imagery.picture import Picture
from deixis.models.cache import Cache
from deixis.models.meter import Meter
from deixis.tools.segment import outline
from measurements.scripted import ColourSegmenter, draw

SHIP = [50, 50, 150, 100]


@pytest.mark.parametrize(("users_own", "prompt"), [(False, [54, 52, 146, 98]), (True, SHIP)])
def test_sam_gets_a_slightly_smaller_box_and_a_users_own_segmenter_gets_the_box_itself(users_own, prompt):
    def decode(encoding, prompts):
        asked.extend(prompts.tolist())
        return sam.decode(encoding, prompts)

    asked, sam, picture = [], ColourSegmenter(), Picture(draw((200, 200), {"ship": [SHIP]}))
    encoders = SimpleNamespace(
        models=SimpleNamespace(holds=lambda _: users_own, name=str, meter=Meter(), config=Config()),
        cache=Cache(None, 0),
        identities={},
        segmenter=lambda: SimpleNamespace(decode=decode),
        encoding=lambda picture, view: sam.encode(picture.crop(view)),
    )
    outline(encoders, picture, picture.frame, np.array([SHIP], float), [None], ["ship"], Segmentation())
    assert asked == [prompt]
