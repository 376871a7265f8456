"""Using the app's page as a person does."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.helpers import mask_of


def drop(page, *files):
    page.locator("#file").set_input_files(files)
    expect(page.locator("#about")).to_contain_text(re.compile(rf"{files[0].name}, \d"))


def ask(page, text, answer=None):
    page.locator("#text").fill(text)
    page.keyboard.press("Enter")
    if answer:
        answered(page, answer)


def answered(page, headline, corrections=0):
    if corrections:
        expect(page.locator("#verdict")).to_contain_text(f"You made {corrections} correction")
    expect(page.locator("#answer:not(.stale):visible #verdict b").first).to_have_text(headline)


def download(page, title):
    with page.expect_download() as started:
        page.get_by_text(f"↓ {title}", exact=True).click()
    started.value.save_as(started.value.suggested_filename)
    return started.value.suggested_filename


def mask_is(page, boxes):
    return ((np.array(Image.open(download(page, "Mask"))) > 0) == mask_of(boxes)).all()
