"""The QGIS plugin. It needs only QGIS's own Python, and runs Deixis as a separate program."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS calls this when it loads the plugin."""
    from .provider import Plugin

    return Plugin()
