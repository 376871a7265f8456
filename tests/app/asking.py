"""Using the app's HTTP API as a script does."""

import shapely

from tests.driving import send


def upload(app, picture):
    return send(app, f"/api/images?name={picture.name}", picture.read_bytes())[1]["id"]


def ask(app, image, text, **more):
    """The image is a file to upload, or an id."""
    image = image if isinstance(image, str) else upload(app, image)
    return send(app, "/api/queries?wait=true", {"image": image, "text": text} | more)[1]


def edit(app, query, route="correct", **body):
    return send(app, f"/api/queries/{query['id']}/{route}?wait=true", body)[1]


def drop(app, query, box, label="ship"):
    return edit(app, query, action="drop", label=label, xyxy=box)


def boxes(query):
    return sorted(found["xyxy"] for found in query["result"]["objects"])


def answer(query):
    return query["result"]["answer"] if query.get("result") else query["message"]


def table(boxes):
    """A layer in pixels."""
    return "\n".join(["n,wkt", *(f'{n},"{shapely.box(*box).wkt}"' for n, box in enumerate(boxes))]).encode()


def attach(app, image, name, content):
    return send(app, f"/api/images/{image}/files?name={name}", content)


def use(app, image, *layers):
    return send(app, f"/api/images/{image}/layers", {"layers": list(layers)})
