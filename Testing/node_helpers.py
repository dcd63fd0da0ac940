"""Images and sequences as nodes, made with Slicer's own means."""

import numpy as np
import SimpleITK as sitk

from scene_helpers import labelmap_node

VOLUME = "vtkMRMLScalarVolumeNode"


def image_node(scene, image, name="image", kind=VOLUME):
    """A SimpleITK image along LPS as a volume of whole numbers."""
    array = np.rint(sitk.GetArrayFromImage(image))
    node = labelmap_node(
        scene, array, name, image.GetSpacing()[::-1], np.multiply(image.GetOrigin(), (-1, -1, 1)), kind
    )
    node.SetIJKToRASDirections(-1, 0, 0, 0, -1, 0, 0, 0, 1)
    return node


def rounded(image):
    """What ``image_node`` holds of an image."""
    return sitk.Cast(sitk.Round(sitk.Cast(image, sitk.sitkFloat32)), sitk.sitkInt16)


def sequence_node(scene, nodes, name):
    """The nodes move into a sequence, which a browser shows."""
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    for i, node in enumerate(nodes):
        sequence.SetDataNodeAtValue(node, str(40 * i))
        scene.RemoveNode(node)
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.AddSynchronizedSequenceNode(sequence)
    browser.SetSelectedItemNumber(0)
    return sequence, browser
