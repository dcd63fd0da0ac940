"""Making and reading nodes with Slicer's own means, as users' scenes come about."""

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

SPACING = (2.0, 0.8, 0.9)


def labelmap_node(scene, array, name="labels", spacing=SPACING, origin=(0, 0, 0), kind="vtkMRMLLabelMapVolumeNode"):
    image = vtk.vtkImageData()
    image.SetDimensions(array.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.astype(np.int16).ravel(), deep=True))
    node = scene.AddNewNodeByClass(kind, name)
    node.SetAndObserveImageData(image)
    node.SetSpacing(spacing[::-1])
    node.SetOrigin(origin)
    node.CreateDefaultDisplayNodes()
    return node


def segmentation_node(scene, array, name="segments", names=(), **geometry):
    """Slicer imports the labels into one shared layer, cropped to what they fill."""
    labelmap = labelmap_node(scene, array, **geometry)
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(labelmap)
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, node)
    for i, value in enumerate(np.unique(array[array > 0])):
        node.GetSegmentation().GetNthSegment(i).SetName(names[i] if names else f"Segment_{int(value)}")
    scene.RemoveNode(labelmap)
    return node


def exported(node, like, segment=None):
    """A segmentation's labels (or one segment) on the grid of the volume ``like``."""
    scene, ids = node.GetScene(), vtk.vtkStringArray()
    for i in range(node.GetSegmentation().GetNumberOfSegments()) if segment is None else [segment]:
        ids.InsertNextValue(node.GetSegmentation().GetNthSegmentID(i))
    target = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    slicer.vtkSlicerSegmentationsModuleLogic.ExportSegmentsToLabelmapNode(
        node, ids, target, like, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY
    )
    array = volume_array(target).copy()
    scene.RemoveNode(target)
    return array


def volume_array(node):
    image = node.GetImageData()
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def segment_names(node):
    segmentation = node.GetSegmentation()
    return [segmentation.GetNthSegment(i).GetName() for i in range(segmentation.GetNumberOfSegments())]


def erase_slice(node, segment=0):
    """Edit a segmentation: clear the middle slice of a segment's layer."""
    image = node.GetSegmentation().GetNthSegment(segment).GetRepresentation("Binary labelmap")
    array = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    array[len(array) // 2] = 0
    image.Modified()
