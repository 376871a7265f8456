"""Says what has become of each object of an answer, where there is an earlier image."""

from collections.abc import Sequence

from deixis.agent.dates.router import DatedRouter
from deixis.agent.session import Session
from deixis.detectors.change.own_data import LayerChanges
from deixis.detectors.given import GivenObjects
from deixis.vocabulary.dates import State, state_of
from deixis.vocabulary.layers import is_visible
from deixis.vocabulary.nouns import is_region


def states_of(session: Session, ids: Sequence[int]) -> list[State | None]:
    """An object that was not asked for by its state is compared now. A patch of ground, or a plot, has no one state."""
    picture, pool, router = session.picture, session.pool, session.finder.router
    if picture.earlier is None:
        return [None] * len(ids)
    states = {id: state_of(pool[id].label) or pool[id].change for id in ids}
    for label in sorted({pool[id].label for id in ids if states[id] is None} & session.finder.classes.keys()):
        found = session.finder.classes[label]
        unseen = isinstance(found.detector, GivenObjects) and not is_visible(label)
        is_ground = found.detector.traits.final_outlines or is_region(label)
        if not isinstance(router, DatedRouter) or found.finds.final or is_ground or unseen:
            continue
        changes = router.changes(label, picture, picture.earlier)
        if isinstance(changes, LayerChanges) and any(map(state_of, session.finder.classes)):
            continue  # The phrase asks what has changed around these, and not of them.
        own = [id for id in ids if pool[id].label == label and states[id] is None]
        states |= zip(own, changes.states(picture, [pool[id].shape for id in own]), strict=True)
    return [states[id] for id in ids]
