"""Using the pages and the API as a person and a script do."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

TRAP = '</script><script>alert(1)</script><img src=x onerror="alert(1)">'


def send(app, path, body=None, method=None, **headers):
    connection = HTTPConnection(urlsplit(app).netloc, timeout=60)
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
    method = method or ("GET" if body is None else "POST")
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    reply = connection.getresponse()
    content = reply.read()
    connection.close()
    return reply.status, json.loads(content) if "json" in reply.headers["Content-Type"] else content


def score_by_left_edge(detector, scores):
    detect = detector.detect

    def unsure(*given):
        found = detect(*given)
        found.confidence = np.array([scores[left] for left in found.xyxy[:, 0]])
        return found

    detector.detect = unsure


def view_of(page):
    return [float(number) for number in page.locator("svg").get_attribute("viewBox").split()]


def on_screen(page, x, y):
    """Where a pixel of the picture is in the window."""
    script = "(svg, [x, y]) => (({ x, y }) => [x, y])(new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))"
    return page.locator("svg").evaluate(script, [x, y])


def click_at(page, x, y):
    page.mouse.click(*on_screen(page, x, y))


def drag_over(page, xyxy):
    page.mouse.move(*on_screen(page, *xyxy[:2]))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *xyxy[2:]))
    page.mouse.up()


def pages_of(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))
