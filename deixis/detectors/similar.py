"""From some sure regions to the others like them in the same picture."""

import numpy as np

from deixis import config
from deixis.arrays import Floats
from deixis.detectors import regions
from deixis.detectors.lookalikes import Background, Search
from deixis.detectors.regions import Region
from deixis.geometry import sigmoid
from deixis.imagery.picture import Picture
from deixis.models.encoders import Encoders, Grid, unit


def spread(
    encoders: Encoders,
    picture: Picture,
    grid: Grid,
    seeds: list[Region],
    others: list[Region],
    settings: config.Spread,
    search_settings: config.Lookalikes,
) -> tuple[list[Region], Floats]:
    """Regions, and the chance that each is the same kind of thing as the seeds. `others` are regions already at hand.

    Things of one kind in one picture are lit alike and nearly of a size, so size counts for much.
    The surest finds then join the seeds, which alone are a poor sample.
    """
    background = Background.of(grid.features.reshape(-1, grid.features.shape[2]), settings.shrinkage)
    tuned = search_settings.model_copy(update=settings.model_dump(include={"peak_share", "most_peaks", "most_crops"}))
    search = Search(encoders, picture, grid, background, tuned)
    reach = search_settings.size_range
    search.regions = [*seeds, *(region for region in others if 1 / reach < region.size / seeds[0].size < reach)]
    known, turned = seeds, encoders.appearance(picture, regions.boxes_of(seeds[:1]), turns=4)
    for _ in range(settings.rounds):
        shortlist, chances = _round(search, known, turned, settings)
        found = [search.regions[index] for index in shortlist]
        kept = regions.distinct(found, chances, tuned.overlap, tuned.nested)
        sure = [found[index] for index in kept if chances[index] > settings.sure]
        if not (new := [region for region in sure if not any(region.patch.shared(seed.patch) for seed in seeds)]):
            break
        known = [*seeds, *new[: settings.most_known - 1]]
    return [found[index] for index in kept], chances[kept]


def _round(search: Search, known: list[Region], turned: Floats, settings: config.Spread) -> tuple[list[int], Floats]:
    means = [unit(search.background.whiten(search.grid.under(region.patch)).mean(axis=0)) for region in known]
    heat = search.likeness(unit(np.mean(means, axis=0)))
    heat = heat / max(np.mean([search.contrast(region, heat)[0] for region in known]), 1e-6)
    search.prompt(float(np.median([region.size for region in known])), heat)
    inside, around = np.array([search.contrast(region, heat) for region in search.regions]).T
    forms = np.log([(region.patch.area**0.5, region.size, region.stretch) for region in [*known, *search.regions]])
    unlike = np.abs(forms[len(known) :, None] - forms[: len(known)]) @ [0.5, 0.5, settings.stretch_share]
    quality = np.array([region.quality for region in search.regions])
    logits = settings.heat_weight * (np.minimum(inside, 1) - around) + settings.quality_weight * quality
    logits -= settings.size_weight * (unlike.min(axis=1) + unlike.mean(axis=1)) / 2
    # Crops cost a pass of the encoder each, so only regions that one could still make likely get one.
    shortlist = search.shortlist(logits, min(settings.bar - settings.crop_weight - 1, logits.max()))
    ours = search.crops([search.regions.index(region) for region in known])
    alike = (search.crops(shortlist) @ np.concatenate([turned, ours]).T).max(axis=1)
    return shortlist, sigmoid(logits[shortlist] + settings.crop_weight * np.minimum(alike, 0.9) - settings.bar)
