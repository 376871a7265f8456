"""Draws the example scene. It is a drawing, not a photograph, and its coordinates are made up.

Run `python examples/draw_scene.py` to write `drawn_park.tif`, its true objects and its queries again.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from PIL import Image, ImageDraw, ImageFilter
from rasterio import warp
from scipy import ndimage

WIDTH, HEIGHT, FINE = 768, 576, 3  # Drawn three times as large, then reduced, for smooth edges.
CRS, TRANSFORM = "EPSG:32631", rasterio.Affine(0.25, 0, 500_000, 0, -0.25, 5_000_000)
Box = tuple[float, float, float, float]
Colour = tuple[int, int, int]
rng = np.random.default_rng(7)


def grain(size: float) -> Any:
    """Smooth noise of unit spread."""
    noise = ndimage.gaussian_filter(rng.normal(size=(HEIGHT, WIDTH)), size)
    return (noise / noise.std())[..., None]


class Canvas:
    """The scene so far, and the boxes of its objects."""

    def __init__(self) -> None:
        grass = np.array([92, 118, 66]) + grain(30) * [6, 5, 3] + grain(2) * 3
        self.image = Image.fromarray(grass.astype(np.uint8)).resize((WIDTH * FINE, HEIGHT * FINE))
        self.pen = ImageDraw.Draw(self.image, "RGBA")
        self.objects: list[tuple[str, Box]] = []

    def fill(self, box: Box, colour: tuple[int, ...], radius: float = 0) -> None:
        """A rectangle, with round corners if it has a radius."""
        self.pen.rounded_rectangle([edge * FINE for edge in box], radius * FINE, colour)

    def line(self, ends: Box, colour: Colour = (240, 240, 236), width: float = 1.3) -> None:
        """A painted line."""
        self.pen.line([end * FINE for end in ends], colour, round(width * FINE))

    def tennis_court(self, x: float, y: float) -> None:
        """A court of the regulation 11 by 24 metres."""
        right, bottom = x + 44, y + 95
        self.fill((x, y, right, bottom), (58, 100, 160))
        for across in (x, x + 5.5, right - 5.5, right):
            self.line((across, y, across, bottom))
        for down, inset in ((y, 0), (y + 22, 5.5), (bottom - 22, 5.5), (bottom, 0)):
            self.line((x + inset, down, right - inset, down))
        self.line((x + 22, y + 22, x + 22, bottom - 22))
        self.line((x - 4, y + 47.5, right + 4, y + 47.5), (40, 44, 50), 1.6)
        self.objects.append(("tennis court", (x, y, right, bottom)))

    def car(self, x: float, y: float, colour: Colour) -> None:
        """A van-sized car, parked nose up."""
        self.fill((x + 1.5, y + 1.5, x + 13.5, y + 28.5), (0, 0, 0, 110), 4)
        self.fill((x, y, x + 12, y + 27), colour, 4)
        self.fill((x + 1.5, y + 7, x + 10.5, y + 11), (30, 38, 48), 1)
        self.fill((x + 2, y + 20, x + 10, y + 23), (30, 38, 48), 1)
        self.objects.append(("car", (x, y, x + 12, y + 27)))

    def tree(self, x: float, y: float) -> None:
        """A crown of many small leaves, and its shadow."""
        self.fill((x - 12, y - 12, x + 22, y + 22), (10, 24, 12, 110), 17)
        for dx, dy, light in rng.normal(0, [6.5, 6.5, 9], (70, 3)):
            shade = round(light - (dx + dy) * 0.9)
            self.fill((x + dx - 4, y + dy - 4, x + dx + 4, y + dy + 4), (50 + shade, 82 + shade, 42 + shade // 2), 4)


def draw() -> tuple[Any, list[tuple[str, Box]]]:
    """A park with four courts, a pool and a car park."""
    canvas = Canvas()
    canvas.fill((0, 490, WIDTH, 536), (96, 96, 100))
    for x in range(0, WIDTH, 36):
        canvas.line((x, 513, x + 16, 513))
    canvas.fill((430, 380, 680, 490), (104, 104, 108))
    canvas.fill((232, 250, 246, 490), (186, 176, 156))
    canvas.fill((84, 100, 400, 250), (74, 128, 96))
    for x in (108, 182, 256, 330):
        canvas.tennis_court(x, 127)
    canvas.fill((500, 110, 670, 220), (206, 198, 182))
    canvas.fill((525, 135, 645, 195), (72, 178, 208), 2)
    for y in range(145, 195, 10):
        canvas.line((531, y, 639, y), (40, 120, 170), 1)
    canvas.objects.append(("swimming pool", (525, 135, 645, 195)))
    for x in range(446, 670, 22):
        canvas.line((x, 388, x, 424), width=0.8)
    for x, colour in ((451, (232, 232, 230)), (495, (178, 36, 34)), (561, (40, 70, 150)), (627, (220, 220, 224))):
        canvas.car(x, 392, colour)
    for x, y in ((40, 50), (90, 36), (36, 300), (70, 400), (130, 430), (330, 340), (450, 40), (720, 70), (724, 300)):
        canvas.tree(x, y)
    reduced = canvas.image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS).filter(ImageFilter.GaussianBlur(0.4))
    return (np.asarray(reduced) + grain(0.6) * 2.5).clip(0, 255).astype(np.uint8), canvas.objects


def main() -> None:
    """Write the GeoTIFF, the objects' boxes as GeoJSON, and one of them as an example."""
    folder, (pixels, objects) = Path(__file__).parent, draw()
    with rasterio.open(
        folder / "drawn_park.tif", "w", driver="GTiff", width=WIDTH, height=HEIGHT, count=3, dtype="uint8", crs=CRS,
        transform=TRANSFORM, tiled=True, compress="jpeg", photometric="ycbcr", jpeg_quality=92,
    ) as file:  # fmt: skip
        file.write(np.moveaxis(pixels, -1, 0))
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="Drawn by draw_scene.py. Not a real place.")
    features = []
    for label, (left, top, right, bottom) in objects:
        corners = ((left, top), (left, bottom), (right, bottom), (right, top), (left, top))
        ring = [rasterio.transform.xy(TRANSFORM, y, x, offset="ul") for x, y in corners]
        geometry = warp.transform_geom(CRS, "EPSG:4326", {"type": "Polygon", "coordinates": [ring]}, precision=8)
        features.append(json.dumps({"type": "Feature", "properties": {"label": label}, "geometry": geometry}))
    for name, some in (("drawn_park", features), ("one_court", features[:1])):
        listed = ",\n".join(some)
        (folder / f"{name}.geojson").write_text(f'{{"type": "FeatureCollection", "features": [\n{listed}\n]}}\n')
    write_queries(folder, objects)


def write_queries(folder: Path, objects: list[tuple[str, Box]]) -> None:
    """A tiny benchmark. Its true masks are the objects' boxes."""
    asked = {"the second tennis court from the left": [1], "all tennis courts": [0, 1, 2, 3], "the blue car": [7]}
    (folder / "masks").mkdir(exist_ok=True)
    with (folder / "queries.jsonl").open("w") as file:
        for number, (text, chosen) in enumerate(asked.items(), 1):
            mask = Image.new("1", (WIDTH, HEIGHT))
            for index in chosen:
                left, top, right, bottom = map(round, objects[index][1])
                mask.paste(1, (left, top, right, bottom))
            mask.save(folder / (name := f"masks/{number}.png"))
            print(json.dumps({"id": number, "image": "drawn_park.tif", "text": text, "mask": name}), file=file)


if __name__ == "__main__":
    main()
