"""Run as a program: read a surface file with VTK, and write its points and triangles to standard output.

VTK's readers crash on some damaged files, so they get a process of their own. It imports nothing of this package.
"""

import io
import os
import sys
from pathlib import Path

import numpy as np

NO_VTK = 3


def main(path: Path) -> None:
    try:
        from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOPLY, vtkIOXML
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkFiltersCore import vtkTriangleFilter
    except ImportError:
        sys.exit(NO_VTK)
    reader = {
        ".stl": vtkIOGeometry.vtkSTLReader,
        ".obj": vtkIOGeometry.vtkOBJReader,
        ".ply": vtkIOPLY.vtkPLYReader,
        ".vtk": vtkIOLegacy.vtkPolyDataReader,
        ".vtp": vtkIOXML.vtkXMLPolyDataReader,
    }[path.suffix.lower()]()
    reader.AddObserver("ErrorEvent", lambda *_: os._exit(1))
    reader.SetFileName(str(path))
    triangulate = vtkTriangleFilter()
    triangulate.SetInputConnection(reader.GetOutputPort())
    triangulate.Update()
    surface = triangulate.GetOutput()
    stated = reader.GetOutput().GetFieldData().GetAbstractArray("SPACE")
    result = io.BytesIO()
    np.savez(
        result,
        points=vtk_to_numpy(surface.GetPoints().GetData()),
        triangles=vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3),
        space=str(stated.GetValue(0)) if stated else "",
    )
    sys.stdout.buffer.write(result.getvalue())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
