"""The `direct` rung, on which the VLM alone proposes boxes, chooses one and adjusts it, as Seg-Agent does."""

from deixis.agent.plan import Outcome
from deixis.agent.session import Session
from deixis.notices import warn
from deixis.tools import locate
from deixis.tools.choose import choose_mark
from deixis.trace import steps


def select_directly(session: Session) -> Outcome:
    """Have the VLM propose boxes, choose among them on the marked image, and adjust its choice."""
    ask, convention, text = session.conversation.ask, session.conversation.convention, session.text
    english = session.plan.by == "grammar" or locate.mirror_words(text) != text
    if not (proposed := locate.propose(ask, session.picture, text, convention, mirror=english)):
        return Outcome("direct", reason="the VLM proposed no box")
    votes = {session.draw_box(xyxy, share): share for xyxy, share in proposed}
    marked, ids = session.show_marks(list(votes)), {session.pool.number(id): id for id in votes}
    chances = choose_mark(ask, marked, list(ids), text)
    beliefs = {ids[number]: chance for number, chance in chances.items()} if chances else votes
    best = max(beliefs, key=lambda id: beliefs[id])
    if beliefs[best] < session.config.agent.reject_below:
        session.pool.reject(votes)
        reason = "the VLM chose none of its own boxes"
        session.recorder.add(steps.Verify(verdict="rejected", reason=reason, chosen=[], beliefs=beliefs))
        return Outcome("direct", reason=reason)
    session.recorder.add(
        steps.Verify(verdict="accepted", reason=f"the VLM chose #{best}", chosen=[best], beliefs=beliefs)
    )
    confidence = votes[best] * beliefs[best]
    for _ in range(session.config.agent.refinements):
        if (xyxy := locate.adjust(ask, session.picture, session.pool[best].xyxy, text, convention)) is None:
            break
        best = session.draw_box(xyxy, session.pool[best].score, best)
    warn("No detector found it, so this box was drawn by the vision-language model.")
    return Outcome("direct", (best,), confidence)
