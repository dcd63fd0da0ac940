import numpy as np
import pytest
import SimpleITK as sitk
from scipy.stats import mannwhitneyu

import SegConsensusLib as sc
from oracles import blobs, image

SPACING = (2.0, 1.0, 1.0)
GOALS = {
    "youden": lambda mask, cut: mask[cut].mean() - mask[~cut].mean(),
    "dice": lambda mask, cut: 2 * (mask & cut).sum() / (mask.sum() + cut.sum()),
    "accuracy": lambda mask, cut: (mask == cut).mean(),
}


def scene(contrast=30, dtype=np.int16):
    rng = np.random.default_rng(0)
    masks = blobs(rng, (6, 10, 11), 3)
    return masks, (contrast * np.mean(masks, axis=0) + rng.normal(0, 10, masks[0].shape)).astype(dtype)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize(("contrast", "dtype"), [(30, np.int16), (-30, np.int8), (-30, np.float32)])
def test_no_threshold_on_either_side_beats_the_one_found(goal, contrast, dtype):
    masks, grey = scene(contrast, dtype)
    options = {"analyses": "classifier", "classifier_goal": goal, "alphas": (1 / 3, 1), "methods": "majority"}
    result = sc.evaluate(masks, image=grey, spacing=SPACING, **options)
    found = result.segmentations["classifier"].structures.values()
    for row, mask, votes in zip(result.classifier, map(np.asarray, found), (1, 3), strict=True):
        cut, signed = np.sum(masks, axis=0) >= votes, np.sign(contrast) * grey.astype(float)
        best = max(GOALS[goal](side, cut) for t in np.unique(grey) for side in (grey >= t, grey <= t))
        assert GOALS[goal](mask, cut) == pytest.approx(best)
        assert row["side"] == ("above" if contrast > 0 else "below")
        assert np.array_equal(mask, signed >= np.sign(contrast) * row["threshold"])
        assert row["auc"] == pytest.approx(mannwhitneyu(signed[cut], signed[~cut])[0] / cut.sum() / (~cut).sum())
        curve = result.roc.where(alpha=row["alpha"])
        assert len(curve) <= 202 and curve["sensitivity"][:: len(curve) - 1] == [0, 1]
        assert curve.where(best=True)["threshold"] == [row["threshold"]]
        for point in curve.rows[::7]:
            chosen = signed >= np.sign(contrast) * point["threshold"]
            assert (point["sensitivity"], point["specificity"]) == pytest.approx(
                (chosen[cut].mean(), 1 - chosen[~cut].mean())
            )


@pytest.mark.parametrize("contrast", [-1, 0, 0.3])
def test_the_threshold_is_exact_among_many_thousands_of_distinct_values(contrast):
    rng = np.random.default_rng(1)
    cut = rng.random((400, 400)) < 0.4
    grey = rng.standard_normal(cut.shape) + contrast * cut
    (row,) = sc.evaluate([cut], [cut], image=grey, spacing=1, analyses="classifier").classifier
    ordered = cut.ravel()[grey.argsort(axis=None)]
    youden = np.abs(ordered.cumsum() / cut.sum() - (~ordered).cumsum() / (~cut).sum()).max()
    assert row["sensitivity"] + row["specificity"] - 1 == pytest.approx(youden, abs=1e-12)
    above = mannwhitneyu(grey[cut], grey[~cut])[0] / cut.sum() / (~cut).sum()
    assert row["auc"] == pytest.approx(above if row["side"] == "above" else 1 - above, abs=1e-5)


def test_the_image_may_be_stored_flipped_or_with_a_wider_field_of_view():
    masks, grey = scene()
    raters, ct = [image(mask, SPACING) for mask in masks], image(grey, SPACING)
    result = sc.evaluate(raters)
    expected = result.analyse("classifier", image=ct).classifier[0]
    for other in (sitk.DICOMOrient(ct, "SRA"), sitk.ConstantPad(ct, (2, 3, 1), (1, 0, 4), 999)):
        assert result.analyse("classifier", image=other).classifier[0] == pytest.approx(expected)


def test_only_voxels_near_the_structure_and_with_a_value_count():
    mask = np.pad(np.ones((4, 4), bool), 20)
    grey = np.where(mask, 5.0, 1.0)
    grey[:10], grey[18, 18] = 5, np.nan
    result = sc.evaluate([mask, mask], image=grey, spacing=2, analyses="classifier")
    assert (result.classifier[0]["domain_voxels"], result.classifier[0]["dice"]) == (14 * 14 - 1, 1)
    whole = result.analyse("classifier", classifier_margin_mm=1e9).classifier[0]
    assert (whole["domain_voxels"], whole["dice"]) == (44 * 44 - 1, pytest.approx(32 / (32 + 440)))


def test_an_empty_cut_or_a_flat_image_has_no_threshold():
    left, right = np.zeros((2, 6, 6), bool)
    left[1, 1] = right[4, 4] = True
    result = sc.evaluate([left, right], image=np.ones((6, 6)), spacing=1, analyses="classifier", alphas=(0.5, 1))
    assert result.classifier["status"] == ["one_intensity", "cut_empty"]
    assert not result.roc and not result.segmentations
