"""Run by QGIS's own Python. It uses the plugin as the toolbox does, and writes what it saw to seen.json."""

import json
import sys
from pathlib import Path

from qgis import core

application = core.QgsApplication([], True)
application.initQgis()

import deixis_processing  # noqa: E402  Processing can only be imported once QGIS has started.

plugin = deixis_processing.classFactory(None)
plugin.initGui()
project, seen = core.QgsProject.instance(), {"tasks": [], "progress": []}
dock = core.QgsVectorLayer("Polygon?crs=EPSG:32631", "dock", "memory")
dock.startEditing()
feature = core.QgsFeature()
feature.setGeometry(core.QgsGeometry.fromRect(core.QgsRectangle(500_000, 4_999_900, 500_100, 5_000_000)))
dock.addFeature(feature)
raster = core.QgsRasterLayer(sys.argv[1], "port")
project.addMapLayers([raster, dock])


class Feedback(core.QgsProcessingFeedback):
    def setProgressText(self, text):
        seen["tasks"].append(text)


def run(feedback):
    """In a task, as the toolbox's dialog does."""
    context, results = core.QgsProcessingContext(), []
    context.setProject(project)
    output = core.QgsProcessingOutputLayerDefinition(core.QgsProcessing.TEMPORARY_OUTPUT, project)
    parameters = {"INPUT": raster.id(), "TEXT": "the ships inside the dock", "LAYERS": [dock.id()], "OUTPUT": output}
    algorithm = application.processingRegistry().createAlgorithmById("deixis:segment")
    task = core.QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    task.executed.connect(lambda _, given: (results.append(given), application.quit()))
    application.taskManager().addTask(task)
    application.exec()
    return results[0], context


feedback = Feedback()
feedback.progressChanged.connect(seen["progress"].append)
results, context = run(feedback)
assert results, feedback.textLog()
layer = core.QgsProcessingUtils.mapLayerFromString(results["OUTPUT"], context)
details = context.layerToLoadOnCompletionDetails(results["OUTPUT"])
details.postProcessor().postProcessLayer(layer, context, feedback)
written = core.QgsVectorLayer(str(Path(results["FOLDER"], "objects.gpkg")))
styled = layer.renderer().dump() == written.renderer().dump()
seen["layer"] = {"name": details.name, "features": layer.featureCount(), "styled": styled}

impatient = Feedback()
impatient.progressChanged.connect(impatient.cancel)
seen["cancelled"] = run(impatient)[0]
plugin.unload()
assert application.processingRegistry().algorithmById("deixis:segment") is None
Path("seen.json").write_text(json.dumps(seen))
del layer, written, details, context
project.clear()
application.exitQgis()
