"""Applies what the verdicts teach to the objects of one class."""

from deixis.detectors.protocol import Traits
from deixis.models.encoders import Encoders
from deixis.objects.standing import Standing
from deixis.objects.store import Store
from deixis.review.teaching.reweighing import Reweigher
from deixis.review.teaching.scouting import Scout


class Teacher:
    """One serves all the queries of an engine, since it keeps what it has measured."""

    def __init__(self) -> None:
        self._reweigher, self._scout = Reweigher(), Scout()

    def taught(
        self, label: str, objects: list[Standing], store: Store, encoders: Encoders, traits: Traits
    ) -> list[Standing]:
        """The same objects with their chances changed, and then any more that are guessed.

        Only the text detector has DINOv2's features at hand. No model is loaded just to learn from another's finds.
        """
        self._reweigher.reweigh(label, objects, store, encoders, learned=traits.reads_nouns)
        return objects + (self._scout.guesses(label, objects, store, encoders, traits) if traits.reads_nouns else [])
