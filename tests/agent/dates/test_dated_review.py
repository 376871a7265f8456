import numpy as np
import pytest

import deixis
from deixis.review.drawing import view_of
from deixis.review.sheet import subject_of
from tests.agent.dates.scenes import COME, EARLIER, GONE, KEPT, LATER, dated
from tests.helpers import boxes_of

pytestmark = pytest.mark.usefixtures("models")


def count(text, before=EARLIER, **options):
    return deixis.segment(LATER, f"how many {text} are there?", before=before, verdicts="judged", **options).answer


def judged(noun, correct):
    with deixis.open(LATER, before=EARLIER, out="judged") as session:
        correct(session, session.execute(f"all {noun}"))
        return session.segment()


def test_what_is_no_new_ship_is_still_a_ship_and_may_be_new_since_another_date():
    judged("new ships", lambda session, marks: session.reject(marks))
    assert (count("new ships"), count("ships"), count("new ships", dated([KEPT]))) == (0, 2, 1)


def test_what_is_no_ship_is_no_new_one_but_may_have_been_one():
    judged("ships", lambda session, _: session.absent("ship"))
    assert (count("new ships"), count("removed ships")) == (0, 1)


def test_a_removed_ship_is_drawn_on_the_earlier_image_and_is_no_ship_now():
    result = judged("removed ships", lambda session, marks: session.refine([14, 34, 66, 66], marks[0]))
    assert result.mask.sum() == 40 * 20
    assert (count("removed ships"), count("ships"), count("ships", None)) == (1, 2, 2)


@pytest.mark.parametrize(("state", "box", "half"), [("new", COME, 1), ("removed", GONE, 0)])
def test_a_sheet_shows_both_dates_and_takes_boxes_on_its_own(state, box, half, models):
    sheets, detect = {}, models["detector"].detect

    def judge(sheet):
        sheets[sheet.kind] = sheet
        return [box] if sheet.kind == "gaps" else None

    models["detector"].detect = lambda *given: (found := detect(*given))[found.xyxy[:, 0] == KEPT[0]]
    assert boxes_of(deixis.segment(LATER, f"all {state} ships", before=EARLIER, judge=judge)) == [box]
    sheet = sheets["gaps"]
    view, pixels = view_of(subject_of(sheet)), np.asarray(sheet.image)
    x, y = ((np.reshape(box, (2, 2)).mean(axis=0) - view[:2]) * sheet.image.size / (view[2:] - view[:2])).astype(int)
    width = pixels.shape[1] // 2
    assert x // width == half
    assert pixels[y, x, 0] > 200 > pixels[y, (x + width) % (2 * width), 0]
    assert "earlier date on the left" in sheet.prompt
