import numpy as np
import SimpleITK as sitk
from PIL import Image

import SegConsensusLib as sc
from SegConsensusLib.cli import main


def label_file(path, values):
    array = np.zeros((2, 4, 60), np.uint8)
    array[:, :, : len(values)] = values
    image = sitk.GetImageFromArray(np.repeat(array, 2, axis=2))
    image.SetSpacing((1, 2, 5))
    sitk.WriteImage(image, str(path))
    return str(path)


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_inspect_shows_each_file_and_the_matching(tmp_path, capsys):
    (tmp_path / "names.csv").write_text("label,name\n1,liver\n2,lesion\n")
    named = sc.read(label_file(tmp_path / "a.nrrd", [1, 2, 2]), label_names=tmp_path / "names.csv")
    sc.write(named, tmp_path / "ann.seg.nrrd")
    assert main(["inspect", str(tmp_path / "ann.seg.nrrd"), label_file(tmp_path / "bob.nii.gz", [2, 3])]) == 0
    out = capsys.readouterr().out
    assert "120 x 4 x 2 voxels of 1 x 2 x 5 mm, axes towards LPS" in out
    assert ["lesion", "2", "32", "0.320"] in [row[:4] for row in rows(out)]
    assert all(row in rows(out) for row in (["liver", "liver", "(absent)"], ["lesion", "lesion", "2"]))


def test_inspect_lists_every_structure(tmp_path, capsys):
    assert main(["inspect", label_file(tmp_path / "a.nrrd", range(1, 56))]) == 0
    assert ["55", "55", "16", "0.160"] in rows(capsys.readouterr().out)


def test_a_bad_file_does_not_hide_the_others(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "gone.nii"), label_file(tmp_path / "a.nrrd", [1])]) == 1
    out, err = capsys.readouterr()
    assert "1 structure" in out and "gone.nii: There is no such file" in err


def test_pictures_are_said_to_be_in_pixels(tmp_path, capsys):
    Image.fromarray(np.eye(9, dtype=bool)).save(tmp_path / "a.png")
    assert main(["inspect", str(tmp_path / "a.png")]) == 0
    assert "in pixels unless --spacing" in capsys.readouterr().out
