import numpy as np
import pytest
import SimpleITK as sitk

from SegConsensusLib.files.series import read_frames, read_series, write_series
from SegConsensusLib.model.errors import InputError
from SegConsensusLib.model.grid import Grid

GRID = Grid((4, 5, 6), (3.0, 2.0, 1.5), (5.0, -6.0, 7.0), ((0.0, 0.0, 1.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0)))
ARRAYS = np.random.default_rng(0).integers(0, 3, (3, *GRID.shape), np.uint8)


def arrays(series):
    return np.array([np.asarray(frame.label_map()) for frame in series.frames.values()])


@pytest.mark.parametrize("name", ["a.seq.nrrd", "a.nii.gz", "a.mha"])
def test_a_series_survives_writing_and_reading(tmp_path, name):
    write_series([GRID.image(array) for array in ARRAYS], tmp_path / name)
    series = read_series(tmp_path / name)
    assert (series.name, list(series.frames)) == ("a", ["0", "1", "2"])
    assert np.array_equal(arrays(series), ARRAYS)
    assert np.allclose(series.frames["2"].grid.affine, GRID.affine)
    assert np.array_equal(sitk.GetArrayFromImage(read_frames(tmp_path / name)["1"]), ARRAYS[1])


def test_frames_in_memory_keep_their_keys():
    assert np.array_equal(arrays(read_series(ARRAYS, spacing=1)), ARRAYS)
    assert list(read_series({0.0: ARRAYS[0], "12": ARRAYS[1]}).frames) == ["0", "12"]
    with pytest.raises(InputError, match=r"heart, frame 1.*fractions"):
        read_series([ARRAYS[0], ARRAYS[1] / 3], name="heart")


def test_a_sequence_with_segment_names_has_them_in_every_frame(tmp_path):
    image = GRID.image(np.moveaxis(ARRAYS, 0, -1), layers=True)
    header = {"Segment0_ID": "a", "Segment0_Name": "LV", "Segment0_LabelValue": "2", "Segment0_Layer": "0"}
    for key, value in (header | {"axis 0 index values": "0 40 80"}).items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, tmp_path / "a.seq.seg.nrrd")
    frames = read_series(tmp_path / "a.seq.seg.nrrd").frames
    assert list(frames) == ["0", "40", "80"]
    assert np.array_equal([np.asarray(frame.structures["LV"]) for frame in frames.values()], ARRAYS == 2)


@pytest.mark.parametrize("name", ["a.seq.mrb", "a.seq.nrrd"])
def test_a_damaged_sequence_is_named(tmp_path, name):
    (tmp_path / name).write_text("nothing")
    with pytest.raises(InputError, match=f"{name}: .*damaged"):
        read_series(tmp_path / name)


def test_sequences_pass_to_and_from_slicer(tmp_path):
    slicer = pytest.importorskip("slicer")
    from vtk.util.numpy_support import vtk_to_numpy

    scene = slicer.vtkMRMLScene()
    rule = slicer.vtkBinaryLabelmapToClosedSurfaceConversionRule()
    slicer.vtkSegmentationConverterFactory.GetInstance().RegisterConverterRule(rule)
    volumes, segmentations = (scene.AddNewNodeByClass("vtkMRMLSequenceNode") for _ in range(2))
    storage = scene.AddNode(slicer.vtkMRMLVolumeSequenceStorageNode())
    write_series({7 * i: GRID.image(array) for i, array in enumerate(ARRAYS)}, tmp_path / "ours.seq.nrrd")
    storage.SetFileName(str(tmp_path / "ours.seq.nrrd"))
    assert storage.ReadData(volumes)
    for i, array in enumerate(ARRAYS):
        voxels = volumes.GetNthDataNode(i).GetImageData()
        assert np.array_equal(vtk_to_numpy(voxels.GetPointData().GetScalars()), array.ravel())
        vtk_to_numpy(voxels.GetPointData().GetScalars())[:] = array.ravel() == 1
        node, mask = slicer.vtkMRMLSegmentationNode(), slicer.vtkOrientedImageData()
        mask.DeepCopy(voxels)
        node.SetName("a heart")
        node.AddSegmentFromBinaryLabelmapRepresentation(mask, "LV")
        segmentations.SetDataNodeAtValue(node, volumes.GetNthIndexValue(i))
    bundle = scene.AddNode(slicer.vtkMRMLSequenceStorageNode())
    for writer, sequence, name in ((storage, volumes, "a.seq.nrrd"), (bundle, segmentations, "a.seq.mrb")):
        writer.SetFileName(str(tmp_path / name))
        assert writer.WriteData(sequence)
        series = read_series(tmp_path / name)
        assert list(series.frames) == ["0", "7", "14"]
        assert np.array_equal(arrays(series), ARRAYS == 1)
