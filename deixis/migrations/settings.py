"""Settings as earlier releases stored them, in `settings.toml`, `trace.json` and `run.json`.

A key that a release had and that the config no longer has is retired, and needs no row here. A key that goes on under
another name needs a row in `CHANGES`. A stored file holds every key, most at that release's default, and a row carries
the value over. So if a key's meaning or scale changes, give it a new name and no row, and never use an old name again.
"""

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class KeyChange:
    """A dotted key, the one that took its place, and what becomes of its value. A value of None is not carried over."""

    old: str
    new: str
    value: Callable[[Any], Any] = lambda value: value


CHANGES = (
    KeyChange("proposals.scorer", "scorer"),
    KeyChange("cover.soundness", "cover.mask_quality"),
    KeyChange("detector", "detector", lambda name: "text" if name == "proposals" else name),
    KeyChange("agent.verify", "agent.review", lambda how: 0 if how == "off" else None),
)

_SECOND_RELEASE = {
    "": """profile device precision policy detector segmenter vlm compiler matcher scorer features embedder
        always_answer view bands gsd bbox land_cover legend outlines square_corners cache cache_megabytes""",
    "chat": "base_url key_variable timeout retries capable boxes thinking_tokens retry_wait longest_wait",
    "agent": """verify accept refinements steps tokens seconds tie_share most_verified most_marks reject_below revisions
        compile_tries unused_word descriptive_word weaker_rung images_kept""",
    "selection": """method seed contexts sharpness noun_similarity doubt_score doubt_share doubt_softness duplicate_iou
        score_power area_power prominence_width prominence_floor cell_half cell_softness cell_size_softness side_slope
        across_floor center_width center_height flanked balanced depth_size depth_slope size_power ratio_width
        slight_ratio much_ratio attribute_floor direction_focus direction_fading near_gap near_reach owning_reach
        near_frame contact_floor""",
    "selection.photo": "back_slope behind_size posture_height posture_shape cut_margin cut_floor",
    "text": """windows feature_side sharpness smoothing levelling own_names other_names scene_names even_peak
        least_belief faint_belief clear_crop wrong_crop crop_margin even_region_peak region_heat side least_side
        ground_side tile_overlap least_cells""",
    "lookalikes": "window least_size window_overlap shrinkage unlabelled_bar common_share even_peak least_belief",
    "objects": """hot first_prompts most_prompts most_views glance_prompts crowd crowd_islands heat_weight
        surround_weight quality_weight solidity_weight evenness_weight edge_weight shade_weight border_weight
        agreement_weight area_weight whole_weight twin_weight other_size_weight larger_weight other_look_weight
        example_size_weight example_form_weight example_look_weight merit_gap example_gap crowd_gap leader_gap cover_gap
        least_fit misfit_weight unclear clear hot_rest hot_whole_gain scrap_share scrap_weight row_twins row_likeness
        disc_radius disc_shade least_support member_support merit_softness sound_merit""",
    "cover": "tile colour_weight soundness other_below",
    "detection": "threshold closed_set_factor thorough_share overlap tile tile_overlap command_timeout",
    "segmentation": """side zoom shared_zoom crowd_zoom inset fit_weight hint_weight fill_weight blend threshold
        fill_holes speck_share most_zoomed most_measured""",
}
_FIRST_RELEASE_ONLY = {
    "proposals": """side grid peaks contrast_weight border_weight area_weight largest_share smallest_side named variety
        alike_from crop_margin other_names looks_like shapes shape_weight solidity_weight shape_most unlike_doubt
        belief_power objectness_power whole_factor twin_likeness twin_quality alike_factor unlike_share best_score
        keep_share threshold thorough_threshold scorer""",
    "spread": """shrinkage peak_share most_peaks most_crops rounds sure most_known heat_weight crop_weight size_weight
        stretch_share quality_weight bar""",
    "lookalikes": """least_heat peak_share most_peaks size_range shortlist_share most_crops crops_each surround_weight
        quality_weight size_weight stretch_weight crop_weight misfit_weight stranger_weight overlap nested surest
        surest_share threshold thorough_threshold best_score keep_share""",
    "selection": """background_area background_share background_softness background_weight speck_factor alone
        center_among tiny_area small_area large_area huge_area size_width size_softness size_relative outward_lean""",
    "selection.photo": """area_power prominence_width side_slope wrong_half off_axis_width center_width center_height
        flanked balanced row_gap direction_focus direction_fading stature shorter gear_floor""",
}


def _dotted(sections: Mapping[str, str]) -> list[str]:
    return [f"{section}.{name}".lstrip(".") for section, names in sections.items() for name in names.split()]


LONG_RETIRED = _dotted(_FIRST_RELEASE_ONLY)
RELEASED = _dotted(_SECOND_RELEASE) + LONG_RETIRED


def migrated(stored: Mapping[str, Any], known: Collection[str]) -> tuple[dict[str, Any], list[str]]:
    """A copy of stored settings for a config with these dotted keys, and the keys that it had to leave out."""
    settings, dropped = copy.deepcopy(dict(stored)), []
    for change in CHANGES:
        if (change.old not in known or change.old == change.new) and _holds(settings, change.old):
            if (value := change.value(old := _take(settings, change.old))) is not None:
                _put(settings, change.new, value)
            elif old is not None:
                dropped.append(change.old)
    for key in RELEASED:
        if key not in known and _holds(settings, key) and _take(settings, key) is not None:
            dropped.append(key)
    return settings, dropped


def _holds(settings: Any, key: str) -> bool:
    name, _, rest = key.partition(".")
    return isinstance(settings, dict) and name in settings and (not rest or _holds(settings[name], rest))


def _take(settings: dict[str, Any], key: str) -> Any:
    """Remove a key, with any section that this leaves empty."""
    name, _, rest = key.partition(".")
    if not rest:
        return settings.pop(name)
    value = _take(settings[name], rest)
    if not settings[name]:
        del settings[name]
    return value


def _put(settings: dict[str, Any], key: str, value: Any) -> None:
    """Set a key, unless it is set already."""
    name, _, rest = key.partition(".")
    if not rest:
        settings.setdefault(name, value)
    elif isinstance(section := settings.setdefault(name, {}), dict):
        _put(section, rest, value)
