"""Gets a second opinion on a doubtful choice.

A capable vision-language model (VLM) may reject a choice or prefer another. A weak one that the user has named may only
break a tie. If the user asks for it, an object that was found by its name is judged on a close crop instead.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from deixis.agent.pool import Pool
from deixis.arrays import Floats, Pixels
from deixis.config import Agent
from deixis.detectors.text.heat import crop_chance
from deixis.imagery.picture import Picture
from deixis.models.chat.capability import compiler_role, is_capable
from deixis.models.encoders import Encoders
from deixis.models.protocols import Reply, Request
from deixis.tools import locate
from deixis.tools.verify import verify_choice, verify_each
from deixis.trace import steps
from deixis.trace.recorder import Recorder


@dataclass(frozen=True)
class Marks:
    """A Set-of-Mark overlay: the id behind each number, and a function that draws it."""

    ids: dict[int, int]
    image: Callable[[], Pixels]


class Verifier:
    """Talks to the language models about one query, and records each exchange."""

    def __init__(self, encoders: Encoders, picture: Picture, pool: Pool, recorder: Recorder) -> None:
        self._encoders, models = encoders, encoders.models
        self._models, self._picture, self._pool, self._recorder = models, picture, pool, recorder
        self._settings: Agent = models.config.agent
        self._text = recorder.trace.text

    @property
    def convention(self) -> str:
        """How the VLM writes boxes."""
        return locate.convention_of(self._models.config.chat.boxes, self._models.name("vlm"))

    def ask(self, purpose: str, request: Request) -> Reply:
        """Ask the VLM, or the compiler if that is the purpose."""
        role = (compiler_role(self._models) or "vlm") if purpose == "compile" else "vlm"
        reply, told = self._models.ask(request, role), request.messages[-1]
        said = " ".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]).strip()
        step = steps.Ask(
            purpose=purpose, model=self._models.name(role), prompt=told.text, reply=said,
            tokens_in=reply.tokens_in, tokens_out=reply.tokens_out,
        )  # fmt: skip
        self._recorder.add(step, told.image)
        return reply

    def belief(self, xyxy: Floats, label: str, *, capable: bool = True) -> float | None:
        """The VLM's chance that a box shows what the phrase names, or None if it does not say."""
        return verify_each(self.ask, self._picture, xyxy, self._text, label, capable=capable)

    def crop_chance(self, id: int, noun: str) -> float:
        """The chance that a close crop of a candidate shows what a noun names."""
        return crop_chance(self._encoders, self._picture, self._pool[id].xyxy, noun, self._models.config.text)

    def review(
        self, chosen: tuple[int, ...], chances: Mapping[int, float], marks: Marks, confidence: float, *, group: bool
    ) -> tuple[tuple[int, ...], float]:
        """The ids that stand after a second opinion, and the confidence in them. There are none if it rejects them.

        Args:
            chances: The chance of each candidate by the program alone.
        """
        settings = self._settings
        doubted = [id for id in marks.ids.values() if id in chances][: settings.most_verified]
        reason = self._needless(confidence, doubted, group)
        if not reason and settings.verify == "crop":
            if self._pool[chosen[0]].traits.reads_nouns:
                return self._review_crop(chosen[0], confidence)
            reason = "only an object that was found by its name can be judged on a crop"
        capable = not reason and is_capable(self._models)
        if not (reason or capable or self._models.config.vlm or self._models.holds("vlm")):
            reason = "there is no model that could tell these candidates apart"
        if not (reason or capable):
            doubted = [id for id in doubted if chances[id] >= settings.tie_share * chances[doubted[0]]]
            reason = self._beyond_a_weak_model(doubted)
        beliefs = {} if reason else self._beliefs(marks, doubted, capable)
        if not beliefs:
            reason = reason or "the VLM gave no usable answer"
            self._recorder.add(steps.Verify(verdict="accepted", reason=reason, chosen=list(chosen)))
            return chosen, confidence
        shown = {id: round(belief, 4) for id, belief in beliefs.items()}
        if capable and max(beliefs.values()) < settings.reject_below:
            self._pool.reject(beliefs)
            reason = "the VLM finds that none of these fits"
            self._recorder.add(steps.Verify(verdict="rejected", reason=reason, chosen=[], beliefs=shown))
            return (), 0.0
        standing = [id for id, belief in beliefs.items() if not capable or belief >= settings.reject_below]
        best = max(standing, key=lambda id: chances.get(id, 0.0) * beliefs[id])
        same = best == chosen[0]
        reason = f"the VLM {'agrees on' if same else 'prefers'} #{best}"
        self._recorder.add(
            steps.Verify(verdict="accepted" if same else "switched", reason=reason, chosen=[best], beliefs=shown)
        )
        return (best,), (confidence + beliefs[best]) / 2 if capable else confidence

    def _review_crop(self, id: int, confidence: float) -> tuple[tuple[int, ...], float]:
        label = self._pool[id].label
        beliefs = {id: round(self.crop_chance(id, label), 4)}
        if beliefs[id] >= self._models.config.text.wrong_crop:
            reason = f'a close crop of #{id} could well show "{label}"'
            self._recorder.add(steps.Verify(verdict="accepted", reason=reason, chosen=[id], beliefs=beliefs))
            return (id,), confidence
        self._pool.reject([id])
        reason = f'a close crop of #{id} shows something other than "{label}"'
        self._recorder.add(steps.Verify(verdict="rejected", reason=reason, chosen=[], beliefs=beliefs))
        return (), 0.0

    def _needless(self, confidence: float, doubted: list[int], group: bool) -> str | None:
        """Why no VLM would be asked, if there is a reason."""
        if confidence >= self._settings.accept:
            return f"confidence {confidence:.2f} needs no second opinion"
        if self._settings.verify == "off" or not self._picture.has_pixels:
            return "verification is off"
        if group:
            return "a group is taken as the program gives it"
        traits = [self._pool[id].traits for id in doubted]
        return "land cover is taken as it is" if all(each.complete and each.final_outlines for each in traits) else None

    def _beyond_a_weak_model(self, doubted: list[int]) -> str | None:
        """Why a weak VLM could add nothing, if there is a reason."""
        if all(self._pool[id].traits.complete for id in doubted):
            return "this VLM can only say what an object is, and your boxes say that already"
        return "no rival is close, and this VLM may only break ties" if len(doubted) < 2 else None

    def _beliefs(self, marks: Marks, doubted: list[int], capable: bool) -> dict[int, float]:
        """The VLM's chance for each candidate. Asking yes or no stops at the first that a capable VLM is sure of."""
        if self._settings.verify == "choice":
            chances = verify_choice(self.ask, marks.image(), list(marks.ids), self._text) or {}
            return {marks.ids[n]: chance for n, chance in chances.items() if capable or marks.ids[n] in doubted}
        beliefs = {}
        for id in doubted:
            if (belief := self.belief(self._pool[id].xyxy, self._pool[id].label, capable=capable)) is None:
                return {}
            beliefs[id] = belief
            if capable and belief >= 1 - self._settings.reject_below:
                break
        return beliefs
