import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public multi-rater data."""
    folder = os.environ.get("SEGCONSENSUS_TEST_DATA")
    if not folder:
        pytest.skip("SEGCONSENSUS_TEST_DATA does not name the folder of real test data")
    return Path(folder)


@pytest.fixture(scope="session")
def demo_inputs(tmp_path_factory):
    """A folder with the demo's ct.nrrd, rater1..3.seg.nrrd and algorithm.seg.nrrd. Read only."""
    import SegConsensusLib as sc

    folder = tmp_path_factory.mktemp("demo")
    sc.demo().write(folder)
    return folder


@pytest.fixture
def scene(tmp_path_factory):
    """A real MRML scene from slicer-core, with the module logics that Slicer would have made. VTK may log no error."""
    slicer = pytest.importorskip("slicer", reason="slicer-core is not installed")
    import vtk

    log = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(log)
    scene = slicer.vtkMRMLScene()
    cache, io = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(tmp_path_factory.mktemp("cache")))
    io.SetCacheManager(cache)
    scene.SetDataIOManager(io)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logics = {
        "Colors": slicer.vtkSlicerColorLogic(),
        "SubjectHierarchy": slicer.vtkSlicerSubjectHierarchyModuleLogic(),
        "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
        "Volumes": slicer.vtkSlicerVolumesLogic(),
        "Markups": slicer.vtkSlicerMarkupsLogic(),
        "Sequences": slicer.vtkSlicerSequencesLogic(),
    }
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
    logics["Colors"].AddDefaultColorNodes()
    before = len(log.GetOutput())
    yield scene
    assert "ERROR" not in log.GetOutput()[before:]
    scene.Clear(1)


@pytest.fixture
def logic(scene):
    from SegConsensusScene.console import Console

    return Console(scene)
