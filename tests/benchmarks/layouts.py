"""Writes (image, phrase, mask) cases in the benchmarks' own layouts."""

import json
import pickle

import numpy as np
from PIL import Image
from pycocotools import mask as coco

from tests.helpers import save_mask


def rle(mask):
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


def refer(root, name, split_by, folder, cases):
    """A case is (pixels, sentences, segmentation, split)."""
    (root / name).mkdir(parents=True)
    (root / folder).mkdir(parents=True, exist_ok=True)
    refs, images, annotations = [], [], []
    for number, (pixels, sentences, segmentation, split) in enumerate(cases):
        Image.fromarray(pixels).save(root / folder / f"{number:05}.jpg", quality=98, subsampling=0)
        spoken = [{"raw": text, "sent": "not this"} for text in sentences]
        ids = dict.fromkeys(("ref_id", "ann_id", "image_id"), number)
        refs.append(ids | {"split": split, "sentences": spoken, "file_name": "not this.jpg"})
        images.append({"id": number, "file_name": f"{number:05}.jpg", "height": len(pixels), "width": pixels.shape[1]})
        annotations.append({"id": number, "categories_id": 0, "bbox": [9, 9, 9, 9], "segmentation": segmentation})
    (root / name / f"refs({split_by}).p").write_bytes(pickle.dumps(refs, protocol=2))
    (root / name / "instances.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def rrsisd(root, cases):
    parts = [(pixels, [text], [rle(each) for each in masks], "test") for pixels, text, *masks in cases]
    refer(root, "rrsisd", "unc", "images/rrsisd/JPEGImages", parts)


def risbench(root, cases):
    (root / "img_rgb").mkdir(parents=True)
    for number, (pixels, _, mask) in enumerate(cases):
        Image.fromarray(pixels).save(root / f"img_rgb/test_{number}_0.png")
        save_mask(root / f"mask/test_{number}_0.png", np.dstack([mask] * 3) if number % 2 else mask)
    lines = [f"test_{number}_0.png {text}" for number, (_, text, _) in enumerate(cases)]
    (root / "output_phrase_test.txt").write_bytes("\r\n".join([*lines, "", ""]).encode("utf-8-sig"))
