"""The point-to-surface distance as VTK gives it."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkMarchingCubes
from vtkmodules.vtkFiltersGeneral import vtkDistancePolyDataFilter


def mesh(mask, steps):
    """The closed surface of a 3D mask; ``steps`` is a spacing, or a step in mm for each axis."""
    padded, image, cubes = np.pad(mask, 1).astype(np.uint8), vtkImageData(), vtkMarchingCubes()
    image.SetDimensions(*padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(), deep=True))
    cubes.SetInputData(image)
    cubes.SetValue(0, 0.5)
    cubes.ComputeNormalsOff()
    cubes.Update()
    points = cubes.GetOutput().GetPoints()
    moved = vtk_to_numpy(points.GetData())[:, ::-1].astype(float) @ (np.diag(steps) if np.ndim(steps) == 1 else steps)
    points.SetData(numpy_to_vtk(moved, deep=True))
    return cubes.GetOutput()


def directed_means(first, second):
    distance = vtkDistancePolyDataFilter()
    distance.SetInputData(0, first)
    distance.SetInputData(1, second)
    distance.SignedDistanceOff()
    distance.ComputeCellCenterDistanceOff()
    distance.Update()
    outputs = distance.GetOutput(), distance.GetSecondDistanceOutput()
    return [vtk_to_numpy(output.GetPointData().GetArray("Distance")).mean() for output in outputs]
