import pytest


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
