"""Accept, switch or reject what a program chose.

A confident answer is not questioned. A weak verifier only breaks ties; a capable one may reject.
"""

from collections.abc import Callable

from deixis.agent.session import Session
from deixis.arrays import Pixels
from deixis.program import tree
from deixis.program.tree import Node
from deixis.selection.search import Choice
from deixis.tools.verify import verify_choice, verify_each
from deixis.trace import steps


def judge(session: Session, program: Node, choice: Choice, trust: float = 1.0) -> tuple[tuple[int, ...], float]:
    """The accepted ids and the confidence in them; no ids if the verifier rejected them.

    Args:
        trust: How much of the phrase this program still says.
    """
    settings, confidence = session.config.agent, choice.stability * session.understood * trust
    marked, marks = session.mark([*choice.chosen, *(id for id, _ in choice.ranking)])
    chances = dict(choice.ranking)
    doubted = [id for id in marks.values() if id in chances][: settings.most_verified]
    if confidence < settings.accept and not session.exact.issuperset(doubted) and not session.stack.capable:
        doubted = [id for id in doubted if chances[id] >= settings.tie_share * chances[doubted[0]]]
    if reason := _needless(session, program, confidence, doubted):
        session.recorder.add(steps.Verify(verdict="accepted", reason=reason, chosen=list(choice.chosen)))
        return choice.chosen, confidence

    beliefs = _beliefs(session, marked, marks, doubted)
    if not beliefs:
        session.recorder.add(
            steps.Verify(verdict="accepted", reason="the VLM gave no usable answer", chosen=list(choice.chosen))
        )
        return choice.chosen, confidence
    shown = {id: round(belief, 4) for id, belief in beliefs.items()}
    if session.stack.capable:
        if max(beliefs.values()) < settings.reject_below:
            session.reject(beliefs)
            session.recorder.add(
                steps.Verify(
                    verdict="rejected", reason="the VLM finds that none of these fits", chosen=[], beliefs=shown
                )
            )
            return (), 0.0
        beliefs = {id: belief for id, belief in beliefs.items() if belief >= settings.reject_below}
    best = max(beliefs, key=lambda id: chances.get(id, 0.0) * beliefs[id])
    if session.stack.capable:
        confidence = (confidence + beliefs[best]) / 2
    same = best == choice.chosen[0]
    reason = f"the VLM {'agrees on' if same else 'prefers'} #{best}"
    session.recorder.add(
        steps.Verify(verdict="accepted" if same else "switched", reason=reason, chosen=[best], beliefs=shown)
    )
    return (best,), confidence


def _needless(session: Session, program: Node, confidence: float, doubted: list[int]) -> str | None:
    """Why the VLM is not asked, if it is not."""
    settings = session.config.agent
    if confidence >= settings.accept:
        return f"confidence {confidence:.2f} needs no second opinion"
    if settings.verify == "off":
        return "verification is off"
    if tree.is_group(program):
        return "a group is taken as the program gives it"
    if session.exact.issuperset(doubted):
        return "land cover is taken as it is"
    if session.stack.capable:
        return None
    if all(session.routes[noun].exhaustive for noun in tree.targets(program)):
        return "this VLM can only say what an object is, and your boxes say that already"
    named_by_it = not session.config.proposals.scorer
    if named_by_it and all(session.routes[noun].detector.name == "proposals" for noun in tree.targets(program)):
        return "this VLM can only say what an object is, and it named these already"
    return "no rival is close, and this VLM may only break ties" if len(doubted) < 2 else None


def _beliefs(
    session: Session, marked: Callable[[], Pixels], marks: dict[int, int], doubted: list[int]
) -> dict[int, float]:
    """The VLM's chance for each candidate. Yes or no stops at the first that a capable one is sure of."""
    capable = session.stack.capable
    if session.config.agent.verify == "choice":
        chances = verify_choice(session.ask, marked(), list(marks), session.text) or {}
        return {marks[number]: chance for number, chance in chances.items() if capable or marks[number] in doubted}
    beliefs = {}
    for id in doubted:
        belief = verify_each(
            session.ask, session.picture, session.pool.xyxy[id], session.text, session.label(id), capable=capable
        )
        if belief is None:
            return {}
        beliefs[id] = belief
        if capable and belief >= 1 - session.config.agent.reject_below:
            break
    return beliefs
