"""All that is known of one image's objects. It outlives a query, so that the next one starts from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from deixis.arrays import Floats
from deixis.imagery.patch import Patch
from deixis.imagery.picture import Picture
from deixis.objects.candidate import Candidate
from deixis.objects.synonyms import holds_for
from deixis.objects.verdicts import ImageVerdicts, JudgedImage, OnObject, Verdict, VerdictFile
from deixis.vocabulary.dates import state_of


@dataclass
class Finds:
    """What one detector found of one class, with the warnings that it raised.

    Attributes:
        order: The place of each among all that the same search found, of any class.
        models: The models that had been used by then, by role.
        final: It is all that will be found, however hard the search.
        searched: A judge had searched the whole picture for the class when these were saved.
    """

    candidates: list[Candidate]
    order: Sequence[int]
    warnings: Sequence[str] = ()
    models: dict[str, str] = field(default_factory=dict)
    final: bool = False
    searched: bool = False


class Store:
    """The finds are those of one set of detectors on one picture, but the verdicts hold under any.

    Args:
        known: Verdicts on any images. Those on this one are honoured, and the others teach.

    Attributes:
        finds: By detector, class and effort.
        outlines: SAM's masks, by the view and the box that they were drawn for.
        margins: Each class's relevance map, centred on the detector's bar.
        passed: The sheets that a judge could not answer, which are not offered again.
        redrawings: For each object that has been on a sheet of outlines, whether the judge chose another outline.
        carried: Verdicts that lay in the folder which this store is saved in. They are saved again, so none is lost.
    """

    def __init__(self, picture: Picture, known: Iterable[ImageVerdicts] = ()) -> None:
        self.picture = picture
        self.finds: dict[tuple[str, str, str], Finds] = {}
        self.outlines: dict[tuple[float, ...], Patch] = {}
        self.margins: dict[str, Floats | None] = {}
        self.passed: set[object] = set()
        self.redrawings: list[bool] = []
        self.verdicts: list[Verdict] = []
        self.undone: list[Verdict] = []
        self.elsewhere: list[ImageVerdicts] = []
        self.carried: Sequence[ImageVerdicts] = ()
        for each in known:
            if each.image.is_same(self.image):
                self._recall(each.verdicts)
            else:
                self.elsewhere.append(each)

    @cached_property
    def image(self) -> JudgedImage:
        """What tells this image from others."""
        return JudgedImage.of(self.picture)

    @cached_property
    def before(self) -> str | None:
        """What tells the earlier image from others, if there is one."""
        if self.picture.earlier is None:
            return None
        image = JudgedImage.of(source := self.picture.earlier.source)
        return image.pixels or image.file or source.digest

    def _recall(self, verdicts: Sequence[Verdict]) -> None:
        """Two files often begin with the same verdicts, since each query saves all that it knew."""
        known = set(self.verdicts)
        self.verdicts += [each for each in verdicts if each not in known]

    def on(self, label: str) -> list[Verdict]:
        """The verdicts that hold for a class, oldest first."""
        return [verdict for verdict in self.verdicts if holds_for(verdict, label, self.before)]

    def record(self, verdicts: Iterable[Verdict]) -> None:
        """Add verdicts that were given together."""
        turn = max((each.turn for each in self.verdicts), default=0) + 1
        for each in verdicts:
            dated: dict[str, str | None] = {"before": self.before} if self.before and state_of(each.noun) else {}
            if dated and isinstance(each, OnObject):  # That a thing is not new says nothing of those that look like it.
                dated["chance"] = None
            self.verdicts.append(each.model_copy(update={"turn": turn} | dated))

    def undo(self) -> list[Verdict]:
        """Take back the verdicts that were given last, and return them."""
        undone: list[Verdict] = []
        while self.verdicts and (not undone or self.verdicts[-1].turn == undone[0].turn):
            undone.insert(0, self.verdicts.pop())
        self.undone += undone
        return undone

    def as_file(self) -> VerdictFile:
        """The verdicts on this image, as they are saved."""
        return VerdictFile(images=[ImageVerdicts(image=self.image, verdicts=list(self.verdicts))])
