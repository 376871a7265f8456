"""The Processing algorithm. It turns its parameters into the command's options, and loads what the command wrote."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputHtml,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from . import command
from .layers import Features, edges_of, is_temporary, raster_arguments, raster_file, saved_file, style

COMMAND_SETTING = "DEIXIS_COMMAND"
_ANY, _POLYGONS = QgsProcessing.SourceType.TypeVectorAnyGeometry, QgsProcessing.SourceType.TypeVectorPolygon
_HELP = """Outlines what a phrase names in a raster, such as "the second ship from the left", or answers a question, \
such as "how many buildings are within 50 m of the road?". The trace shows how the answer was reached.
With an <b>earlier raster</b> of the same place, a phrase may say new, removed or unchanged.
<b>Examples</b> are a few labelled objects, and Deixis finds their like.
<b>Your own layers</b> are used exactly as they are. A phrase calls each by its name in the Layers panel, or by the \
values in its label or class column.
<b>Zones</b> are polygons, and each gets its own answer.
<b>Columns</b> take the phrase's place, to ask several questions of each zone. Write one to a line, as \
"pools=how many pools are there?".
The first run downloads the models, which takes some minutes."""


class Segment(QgsProcessingAlgorithm):
    """`deixis:segment`."""

    def name(self) -> str:
        return "segment"

    def displayName(self) -> str:
        return "Find or measure by phrase"

    def shortHelpString(self) -> str:
        return _HELP

    def createInstance(self) -> Segment:
        return Segment()

    def initAlgorithm(self, config: Any = None) -> None:
        settings = QgsProcessingParameterFile("SETTINGS", "Settings file", extension="toml", optional=True)
        settings.setFlags(settings.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        for parameter in (
            QgsProcessingParameterRasterLayer("INPUT", "Raster layer"),
            QgsProcessingParameterString("TEXT", "Phrase or question", optional=True),
            QgsProcessingParameterRasterLayer("BEFORE", "Earlier raster layer", optional=True),
            QgsProcessingParameterExtent("EXTENT", "Extent", optional=True),
            QgsProcessingParameterFeatureSource("EXAMPLES", "Examples", [_ANY], optional=True),
            QgsProcessingParameterMultipleLayers("LAYERS", "Your own layers", _ANY, optional=True),
            QgsProcessingParameterFeatureSource("ZONES", "Zones", [_POLYGONS], optional=True),
            QgsProcessingParameterString("COLUMNS", "Columns, as NAME=QUESTION", multiLine=True, optional=True),
            settings,
            QgsProcessingParameterFeatureSink("OUTPUT", "Objects", defaultValue=QgsProcessing.TEMPORARY_OUTPUT),
            QgsProcessingParameterFeatureSink("ZONE_ANSWERS", "Answers by zone", _POLYGONS, optional=True),
            QgsProcessingParameterFolderDestination("FOLDER", "Folder for the trace", QgsProcessing.TEMPORARY_OUTPUT),
        ):
            self.addParameter(parameter)
        self.addOutput(QgsProcessingOutputString("ANSWER", "Answer"))
        self.addOutput(QgsProcessingOutputString("UNIT", "Unit"))
        self.addOutput(QgsProcessingOutputNumber("CONFIDENCE", "Confidence"))
        self.addOutput(QgsProcessingOutputString("WARNINGS", "Warnings"))
        self.addOutput(QgsProcessingOutputHtml("TRACE", "Trace"))

    def prepareAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> bool:
        """Take what is needed from the project's layers, which only QGIS's main thread may touch."""
        if (raster := self.parameterAsRasterLayer(parameters, "INPUT", context)) is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "INPUT"))
        text = self.parameterAsString(parameters, "TEXT", context).strip()
        columns = [line for line in self.parameterAsString(parameters, "COLUMNS", context).splitlines() if line.strip()]
        if bool(text) == bool(columns):
            raise QgsProcessingException("Give either a phrase or some columns, but not both.")
        self._title = text or ", ".join(line.partition("=")[0].strip() for line in columns)
        asked = [f"--column={line}" for line in columns] or [f"--text={text}"]
        self._arguments = [*raster_arguments(raster), *asked]
        if (earlier := self.parameterAsRasterLayer(parameters, "BEFORE", context)) is not None:
            self._arguments.append(f"--before={raster_file(earlier)}")
        if not (extent := self.parameterAsExtent(parameters, "EXTENT", context, raster.crs())).isNull():
            size = raster.width(), raster.height()
            self._arguments.append(command.bbox_option(edges_of(extent), edges_of(raster.extent()), size))
        if settings := self.parameterAsFile(parameters, "SETTINGS", context):
            self._arguments.append(f"--config={settings}")
        self._vectors = [
            ("--layer", Features.of(layer.name(), layer, QgsVectorLayerFeatureSource(layer)))
            for layer in self.parameterAsLayerList(parameters, "LAYERS", context)
        ]
        for name, option in (("EXAMPLES", "--examples"), ("ZONES", "--zones")):
            if (source := self.parameterAsSource(parameters, name, context)) is not None:
                self._vectors.append((option, Features.of(source.sourceName(), source, source)))
        return True

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        folder = Path(self.parameterAsString(parameters, "FOLDER", context)).absolute()
        if is_temporary(folder) and (kept := saved_file(parameters.get("OUTPUT"))):
            folder = kept.with_name(f"{kept.stem}-trace")  # QGIS empties its temporary folder when it ends.
        if (result := self._ask(folder, context, feedback)) is None:
            return {}
        answer = result["status"] if result["answer"] is None else str(result["answer"])
        if result.get("reading"):
            feedback.pushInfo(f"Read as: {result['reading']}")
        for warning in result["warnings"]:
            feedback.pushWarning(warning)
        outputs = {
            "ANSWER": answer, "UNIT": result["unit"] or "", "CONFIDENCE": result["confidence"],
            "WARNINGS": "\n".join(result["warnings"]), "TRACE": str(folder / "trace.html"), "FOLDER": str(folder),
        }  # fmt: skip
        if not (folder / "objects.gpkg").is_file():
            unplaced = "The raster's file states no CRS, so there is no layer of objects. The mask is in the folder."
            feedback.pushWarning(unplaced)
            outputs["WARNINGS"] = "\n".join([*result["warnings"], unplaced])
        for name, file, title in (
            ("OUTPUT", folder / "objects.gpkg", self._title),
            ("ZONE_ANSWERS", folder / "zones.gpkg", f"{self._title} (by zone)"),
        ):
            if file.is_file() and (destination := self._copy(file, name, parameters, context)):
                style(destination, file.with_suffix(".qml"), title, context)
                outputs[name] = destination
        return outputs

    def _ask(self, folder: Path, context: Any, feedback: Any) -> dict[str, Any] | None:
        try:
            program = command.find(ProcessingConfig.getSetting(COMMAND_SETTING))
            with tempfile.TemporaryDirectory(prefix="deixis-") as exported:
                arguments = [*self._arguments, f"--out={folder}"]
                for number, (option, features) in enumerate(self._vectors, 1):
                    path = features.save(Path(exported, str(number)), context, feedback)
                    arguments.append(f"{option}={path}")
                return None if feedback.isCanceled() else command.run(program, arguments, feedback)
        except command.Failed as error:
            raise QgsProcessingException(str(error)) from None

    def _copy(self, file: Path, name: str, parameters: dict[str, Any], context: Any) -> str | None:
        """Put a file's features where the user asked for that output, if they did ask."""
        layer = QgsVectorLayer(str(file), name, "ogr")
        sink, destination = self.parameterAsSink(
            parameters, name, context, layer.fields(), layer.wkbType(), layer.crs()
        )
        if sink is None:
            return None
        if not all(sink.addFeature(feature) for feature in layer.getFeatures()):
            raise QgsProcessingException(f"Cannot write {destination}: {sink.lastError()} The layer is at {file}.")
        return str(destination)
