from tests.helpers import SHIPS, mask_of, save_lines, save_mask


def five_queries(tmp_path):
    """One right, one half right, one wrongly chosen, one not detected, and one rightly absent."""
    cases = [
        ("the leftmost ship", [SHIPS[0]]),
        ("the bridge", [[200, 180, 240, 196]]),
        ("the largest ship", [SHIPS[2]]),
        ("the airplane", [[0, 0, 10, 10]]),
        ("the harbor", []),
    ]
    for number, (_, boxes) in enumerate(cases):
        save_mask(tmp_path / f"{number}.png", mask_of(boxes))
    rows = [{"id": n, "image": "port.png", "text": text, "mask": f"{n}.png"} for n, (text, _) in enumerate(cases)]
    return ["eval", "queries", "--root", save_lines(tmp_path / "q.jsonl", rows)]
