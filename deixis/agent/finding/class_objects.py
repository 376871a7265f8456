"""The objects of one class in one query, and what the verdicts make of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from deixis.arrays import Floats
from deixis.detectors.change.pair import state_on
from deixis.detectors.protocol import BaseDetector, Effort
from deixis.models.encoders import Encoders
from deixis.objects.candidate import Candidate, chances_of
from deixis.objects.standing import Standing, standings
from deixis.objects.store import Finds, Store
from deixis.objects.verdicts import OnObject, OnPoint, Verdict
from deixis.review.planning import all_searched
from deixis.review.regions import RegionModel
from deixis.review.teaching.teacher import Teacher


@dataclass
class ClassObjects:
    """One class in one query: what was found, and where its objects stand.

    Attributes:
        ids: The id of each object, by the key of its `Standing`.
        honoured: The verdicts that the pool is in step with.
        taught: The verdicts on other images have been learned from.
    """

    label: str
    detector: BaseDetector
    effort: Effort
    finds: Finds
    store: Store
    encoders: Encoders
    ids: dict[Hashable, int]
    honoured: Sequence[Verdict] = ()
    taught: bool = False

    @property
    def is_region(self) -> bool:
        """Whether a model mapped it pixel by pixel, so that it is corrected by points."""
        return self.detector.traits.final_outlines and not self.detector.traits.complete

    @property
    def is_searched(self) -> bool:
        """Whether a judge has searched the whole picture for it."""
        return self.finds.searched or all_searched(self.honoured, self.store.picture)

    @cached_property
    def weighed(self) -> list[Candidate]:
        """The finds, each with the chance that the detector gives it."""
        found = self.finds.candidates
        chances = chances_of(found, self.store.picture.size_wh, self.encoders.models.config.selection).tolist()
        return [
            each if each.chance is not None else replace(each, chance=own)
            for each, own in zip(found, chances, strict=True)
        ]

    @property
    def margin(self) -> Floats | None:
        """Where the detector saw signs of it."""
        if self.label not in self.store.margins:
            self.store.margins[self.label] = self.detector.margin(self.store.picture, self.label)
        return self.store.margins[self.label]

    @cached_property
    def region_model(self) -> RegionModel:
        """What verdicts on points make of it."""
        patches, margin = [each.shape for each in self.finds.candidates], self.margin
        picture, dated = self.store.picture, bool(state_on(self.store.picture, self.label))
        return RegionModel(self.encoders, picture, margin, patches, learned=margin is not None, dated=dated)

    @cached_property
    def objects(self) -> dict[int, Standing]:
        """Those that are in play, by id. The finder sets this anew after each verdict."""
        return {self.ids[index]: Standing(index, each) for index, each in enumerate(self.weighed)}

    def stand(self, verdicts: Sequence[Verdict], teacher: Teacher) -> list[Standing]:
        """Where every object stands under some verdicts."""
        traits, picture = self.detector.traits, self.store.picture
        if points := tuple(each for each in verdicts if isinstance(each, OnPoint) and self.is_region):
            patches, quality = self.region_model.region(points)
            finds = [Candidate(self.label, each.xyxy, 1.0, each, traits, quality, chance=1.0) for each in patches]
            objects = standings(self.label, finds, verdicts, picture, traits)
            for each in objects:  # These patches are not the detector's, and so have ids of their own.
                each.key = each.key if isinstance(each.key, OnObject) else (hash(points), each.key)
            return objects
        objects = standings(self.label, self.weighed, verdicts, picture, traits)
        if traits.complete or traits.final_outlines or self.finds.final or state_on(picture, self.label):
            return objects
        return teacher.taught(self.label, objects, self.store, self.encoders, traits)
