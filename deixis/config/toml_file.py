"""Reads and writes settings as TOML, including the files of earlier releases."""

import copy
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from deixis.config.settings import Config
from deixis.errors import InputError, one_line
from deixis.files import read_text
from deixis.notices import warn

# The constants that an earlier release had, by section. A file that still sets them loads without them.
_RETIRED = {
    "proposals": """side grid peaks contrast_weight border_weight area_weight largest_share smallest_side named variety
        alike_from crop_margin other_names looks_like shapes shape_weight solidity_weight shape_most unlike_doubt
        belief_power objectness_power whole_factor twin_likeness twin_quality alike_factor unlike_share best_score
        keep_share threshold thorough_threshold""",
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
_NAMED_IN_WARNING = 4


def without_retired(settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A copy of some stored settings as this release knows them, and the dotted names of those that it dropped."""
    settings, dropped = copy.deepcopy(settings), []
    if isinstance(former := settings.get("proposals"), dict) and "scorer" in former:
        settings.setdefault("scorer", former.pop("scorer"))
    for path, names in _RETIRED.items():
        section: Any = settings
        for part in path.split("."):
            section = section.get(part) if isinstance(section, dict) else None
        for name in names.split() if isinstance(section, dict) else ():
            if name in section:
                del section[name]
                dropped.append(f"{path}.{name}")
        if section == {} and path in settings and path not in Config.model_fields:
            del settings[path]
    return settings, dropped


def load_config(path: Path | Mapping[str, Any] | None = None, base_url: str | None = None, **options: Any) -> Config:
    """Start from the defaults, apply the settings of a TOML file or a dict, and then the options that are not None."""
    try:
        given = tomllib.loads(read_text(path)) if isinstance(path, Path) else _as_dicts(path or {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {one_line(error)}.") from error
    settings, dropped = without_retired(given)
    where = path if isinstance(path, Path) else "config" if path else None
    if dropped:
        others = len(dropped) - _NAMED_IN_WARNING
        listed = ", ".join(dropped[:_NAMED_IN_WARNING]) + (f" and {others} more" if others > 0 else "")
        warn(f"{where} has settings that are retired, and they were ignored: {listed}.")
    settings |= {name: value for name, value in options.items() if value is not None}
    if base_url is not None and isinstance(settings.setdefault("chat", {}), dict):
        settings["chat"]["base_url"] = base_url
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            f"Bad setting: {one_line(error)}. Correct it{f' in the options or in {where}' if where else ''}."
        ) from None


def _as_dicts(given: Any) -> Any:
    """Settings from Python as TOML would give them, with text for paths."""
    if isinstance(given, Mapping):
        return {name: _as_dicts(value) for name, value in given.items()}
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def as_toml(config: Config) -> str:
    """A file that `--config` reads back."""
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True))
