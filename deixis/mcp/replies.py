"""The structured results of the tools. Boxes are in the pixels of the image's file."""

from pydantic import BaseModel, Field

MOST_LISTED = 100  # A longer list would crowd an assistant's context, so only its length is given in full.


class Marked(BaseModel):
    """A candidate."""

    mark: int
    label: str
    xyxy: list[float] = Field(description="Left, top, right and bottom, in the image's pixels.")
    score: float
    area_m2: float | None = None


class Reply(BaseModel):
    """What every tool on a session says."""

    session: str
    warnings: list[str] = Field(description="What was dropped, repaired or guessed. Pass these on to the user.")


class Opened(Reply):
    """A new session."""

    xyxy: list[int] = Field(description="The part of the image that is open, in its pixels.")
    shown_size: list[int] = Field(description="The width and height of the picture of that part that comes with this.")
    georeferenced: bool
    closed: list[str] = Field(description="The sessions that were closed to make room.")


class Candidates(Reply):
    """Some candidates."""

    count: int = Field(description=f"How many there are. At most {MOST_LISTED} are listed.")
    candidates: list[Marked]


class Shown(Candidates):
    """The candidates in a picture."""

    not_shown: int = Field(description="How many others are in play. Give their marks to see them.")


class Chosen(Reply):
    """What a program chose or measured."""

    program: str | None
    answer: int | float | str | None = Field(description="The answer, if the program is a question.")
    unit: str | None
    confidence: float = Field(description="The chance that the answer is right.")
    count: int = Field(description=f"How many objects were chosen. At most {MOST_LISTED} are listed.")
    objects: list[Marked]


class Saved(Chosen):
    """A finished query."""

    status: str = Field(description="found or not_found. For a question it says only whether the mask is empty.")
    reason: str | None
    zones: list[dict[str, object]] | None = Field(description="The first zones, each with its own answer.")
    folder: str
    files: list[str] = Field(description="The files in the folder. A person opens trace.html.")


class Steps(BaseModel):
    """A saved trace."""

    text: str
    steps: list[dict[str, str]] = Field(description="The kind of each step, and a line that sums it up.")
    result: dict[str, object] | None = Field(description=f"result.json, with at most {MOST_LISTED} objects.")


class Listing(BaseModel):
    """What a folder holds."""

    count: int = Field(description=f"How many entries fit. At most {MOST_LISTED} are listed.")
    paths: list[str] = Field(description="A folder's path ends with a slash.")


class Closed(BaseModel):
    """A session that has ended."""

    closed: str
