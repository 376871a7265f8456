"""Generation, selection and refinement by the VLM alone (Seg-Agent)."""

from deixis.agent.session import Outcome, Session
from deixis.tools import locate
from deixis.tools.verify import verify_choice, verify_each
from deixis.trace import steps


def select_directly(session: Session) -> Outcome:
    """Have the VLM propose boxes, choose among them on the marked image, and adjust its choice."""
    english = session.by == "grammar" or locate.mirror_words(session.text) != session.text
    proposed = locate.propose(session.ask, session.picture, session.text, session.convention, mirror=english)
    if not proposed:
        return Outcome("direct", reason="the VLM proposed no box")
    votes = {session.add_drawn(xyxy, share): share for xyxy, share in proposed}
    marked, marks = session.mark(list(votes))
    chances = verify_choice(session.ask, marked(), list(marks), session.text)
    beliefs = {marks[number]: chance for number, chance in chances.items()} if chances else votes
    best = max(beliefs, key=lambda id: beliefs[id])
    if beliefs[best] < session.config.agent.reject_below:
        session.reject(votes)
        session.recorder.add(
            steps.Verify(verdict="rejected", reason="the VLM chose none of its own boxes", chosen=[], beliefs=beliefs)
        )
        return Outcome("direct", reason="the VLM chose none of its own boxes")
    session.recorder.add(
        steps.Verify(verdict="accepted", reason=f"the VLM chose #{best}", chosen=[best], beliefs=beliefs)
    )
    return Outcome("direct", (_refined(session, best),), votes[best] * beliefs[best])


def _refined(session: Session, id: int) -> int:
    """The candidate after the VLM's adjustments; one that fails verification is dropped."""
    for _ in range(session.config.agent.refinements):
        xyxy = locate.adjust(session.ask, session.picture, session.pool.xyxy[id], session.text, session.convention)
        if xyxy is None:
            break
        belief = verify_each(session.ask, session.picture, xyxy, session.text, session.label(id), capable=True)
        if belief is None or belief < 0.5:
            session.recorder.add(
                steps.Verify(verdict="rejected", reason="the adjusted box failed verification", chosen=[id])
            )
            break
        id = session.add_drawn(xyxy, belief, replaces=id)
    return id
