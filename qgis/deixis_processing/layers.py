"""From QGIS's layers to files that Deixis reads, and from its files back to layers."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsMultiBandColorRenderer,
    QgsProcessingException,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

_styles: list[Style] = []  # QGIS calls a post-processor after the algorithm has ended, and Python must still hold it.


def raster_file(layer: Any) -> str:
    """The path of a raster layer's file."""
    parts = QgsProviderRegistry.instance().decodeUri("gdal", layer.source()) if layer.providerType() == "gdal" else {}
    if not Path(parts.get("path") or "").is_file() or parts.get("layerName") or parts.get("vsiPrefix"):
        raise QgsProcessingException(
            f'The layer "{layer.name()}" is not a raster file of its own on this computer. '
            "Save the part that you need as a GeoTIFF, with Export > Save As, and choose that."
        )
    return str(parts["path"])


def raster_arguments(layer: Any) -> list[str]:
    """The options that name a raster layer's file, and the bands that QGIS shows of it."""
    arguments, renderer = [f"--image={raster_file(layer)}"], layer.renderer()
    if isinstance(renderer, QgsMultiBandColorRenderer):
        bands = [renderer.redBand(), renderer.greenBand(), renderer.blueBand()]
        if bands != [1, 2, 3] and min(bands) > 0:
            arguments.append("--bands={},{},{}".format(*bands))
    return arguments


def edges_of(extent: Any) -> tuple[float, float, float, float]:
    """A rectangle as xmin, ymin, xmax and ymax."""
    return extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()


@dataclass(frozen=True)
class Features:
    """A vector layer as it stands in QGIS, with its filter and its unsaved edits. Any thread may read it.

    Attributes:
        about: The columns, the kind of geometry and the CRS.
        source: Gives the features.
    """

    name: str
    about: tuple[Any, Any, Any]
    source: Any

    @classmethod
    def of(cls, name: str, described: Any, source: Any) -> Features:
        """Call this in the thread that owns the layer."""
        return cls(name, (described.fields(), described.wkbType(), described.sourceCrs()), source)

    def save(self, folder: Path, context: Any, feedback: Any) -> Path:
        """Write a GeoPackage into a new folder. Its layer has this name, and so has the file, which messages quote."""
        folder.mkdir()
        path = folder / (re.sub(r"\W+", "_", self.name)[:60] + "_layer.gpkg")
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.layerName = "GPKG", self.name
        options.layerOptions = ["FID=deixis_row"]  # A column named fid need not be unique after a merge.
        writer = QgsVectorFileWriter.create(str(path), *self.about, context.transformContext(), options)
        written = writer.hasError() == QgsVectorFileWriter.WriterError.NoError and all(
            not feedback.isCanceled() and writer.addFeature(feature)
            for feature in self.source.getFeatures(QgsFeatureRequest())
        )
        if not written and not feedback.isCanceled():
            raise QgsProcessingException(f'Cannot pass the layer "{self.name}" to Deixis: {writer.errorMessage()}')
        return path


def is_temporary(path: Path) -> bool:
    """Whether QGIS will delete it."""
    return Path(QgsProcessingUtils.tempFolder()) in path.parents


def saved_file(output: Any) -> Path | None:
    """The file that an output's parameter names, unless the output is temporary or goes into a database."""
    named = output.sink.staticValue() if isinstance(output, QgsProcessingOutputLayerDefinition) else output
    if not isinstance(named, str) or re.match(r"\w\w+:", named):  # Such as memory: or postgres:, but not C:.
        return None
    path = Path(named).absolute()
    return path if path.suffix and not is_temporary(path) else None


class Style(QgsProcessingLayerPostProcessorInterface):
    """Gives a layer the style that Deixis wrote for it, once QGIS has loaded the layer."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self._file = file

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        layer.loadNamedStyle(str(self._file))
        layer.triggerRepaint()


def style(destination: str, file: Path, name: str, context: Any) -> None:
    """Style an output: now if QGIS is about to load it, and through a file beside it whenever it is opened later."""
    if context.willLoadLayerOnCompletion(destination):
        details = context.layerToLoadOnCompletionDetails(destination)
        details.name = name
        if file.is_file():
            _styles.append(Style(file))
            details.setPostProcessor(_styles[-1])
    if file.is_file() and Path(destination).is_file() and not Path(destination).with_suffix(".qml").exists():
        shutil.copyfile(file, Path(destination).with_suffix(".qml"))
