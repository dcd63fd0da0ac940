"""Reading and writing beside SimpleITK and nibabel. A read ends with a cropped mask for each label."""

import tempfile
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

import SegConsensusLib as sc
from common import data_folder, organ, timed


def split(array, owner=None):
    return [array[box] == value for value, box in enumerate(ndimage.find_objects(array), 1) if box]


READERS = {
    "SimpleITK": lambda path: split(sitk.GetArrayViewFromImage(image := sitk.ReadImage(str(path))), image),
    "nibabel": lambda path: split(np.asarray(nibabel.load(path).dataobj).T),
}


def show(work, ours, peers, bare=""):
    times = {name: timed(peer, 3.0)[0] for name, peer in peers.items()}
    best, took = min(times, key=times.get), timed(ours, 3.0)[0]
    print(
        f"| {work} | {1000 * took:.0f} ms | {best}, {1000 * times[best]:.0f} ms | {times[best] / took:.1f}x | {bare} |"
    )


def reading(work, paths):
    first = sitk.ReadImage(str(paths[0]))
    assert np.array_equal(sc.read(paths[0]).label_map(), sitk.GetArrayViewFromImage(first))
    names = list(READERS)[: 1 + (".nii" in paths[0].suffixes)]
    peers = {name: lambda read=READERS[name]: [read(path) for path in paths] for name in names}
    bare = timed(lambda: [sitk.ReadImage(str(path)) for path in paths])[0]
    show(work, lambda: [sc.read(path) for path in paths], peers, f"{1000 * bare:.0f} ms")


def writing(work, source, path):
    image = source.label_map().to_image()
    peers = {"SimpleITK": lambda: sitk.WriteImage(image, str(path), True, 1)}
    show(work, lambda: sc.write(source, path, force=True), peers)


def main(folder):
    print("| work | ours | fastest peer | ratio | `ReadImage` alone |\n| --- | --- | --- | --- | --- |")
    sources = {"a simulated organ, 512 x 512 x 128": sc.read(sitk.GetImageFromArray(organ(1)[0]))}
    if data := data_folder():
        reading("read 400 LIDC nodules, .nii.gz", sorted(data.glob("lidc/*/*.nii.gz")))
        organs = data / "head_neck/label_maps/0522c0017/oncologist.nii.gz"
        sources["21 organs, 512 x 512 x 156"] = sc.read(sitk.ReadImage(str(organs)))
    for title, source in sources.items():
        for suffix in (".nii.gz", ".seg.nrrd"):
            writing(f"write {title}, {suffix}", source, folder / f"a{suffix}")
            reading(f"read {title}, {suffix}", [folder / f"a{suffix}"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
