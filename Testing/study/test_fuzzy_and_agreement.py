import itertools

import numpy as np
import pytest

import SegConsensusLib as sc
from oracles import blobs

SHAPE, SPACING, VOXEL_ML = (7, 12, 13), (2.0, 0.5, 1.0), 0.001


def readings(n, seed=0):
    return blobs(np.random.default_rng(seed), SHAPE, n)


def fuzzy_dice(p, q):
    return 2 * np.minimum(p, q).sum() / (p.sum() + q.sum())


@pytest.mark.parametrize("truth_from", ["raters", "all", "others"])
@pytest.mark.parametrize("people", ["abc", "aabbbc", "abcdefghij"])
def test_fuzzy_scores_equal_their_formulas_voxel_by_voxel(truth_from, people):
    masks = readings(len(people) + 1)
    rater_of = {f"rater{i}": person for i, person in enumerate(people, 1)}
    options = {"truth_from": truth_from, "rater_of": rater_of, "merit_weights": (0.2, 0.3, 0.5)}
    table = sc.evaluate(masks[:-1], masks[-1:], spacing=SPACING, methods="majority", **options).fuzzy_scores
    owners = people + "z"

    def share(voters):
        return np.mean([np.mean([m for m, o in zip(masks, owners) if o == voter], axis=0) for voter in voters], axis=0)

    for row, s, owner in zip(table, masks, owners, strict=True):
        voters = {"raters": set(people), "all": set(owners), "others": set(people) - {owner}}[truth_from]
        p = share(voters)
        support = p > 0
        scale = len(voters) / (len(voters) - 1) if owner in voters else 1
        merits = np.array([p[~s].sum() * scale, (1 - p)[s & ~support].sum(), p[s].sum()]) / support.sum()
        expected = {
            "in_truth": owner in voters,
            "fnvf": np.maximum(p - s, 0).sum() / p.sum(),
            "fpvf": np.maximum(s - p, 0).sum() / p.sum(),
            "tpvf": np.minimum(s, p).sum() / p.sum(),
            "size_difference_percent": 100 * (s.sum() / p.sum() - 1),
            "fuzzy_dice": fuzzy_dice(s, p),
            "fuzzy_dice_others": fuzzy_dice(s, share(set(people) - {owner})),
            "f": merits @ (0.2, 0.3, 0.5),
        } | dict(zip(("f0", "f1", "f2"), merits))
        assert {column: row[column] for column in expected} == pytest.approx(expected)


def test_f2_rewards_drawing_too_much_and_the_rank_does_not():
    masks = np.zeros((4, 1, 40), bool)
    for mask, (start, stop) in zip(masks, [(10, 20), (11, 21), (12, 23), (0, 40)]):
        mask[0, start:stop] = True
    table = sc.evaluate(list(masks), [masks[1]], spacing=1).fuzzy_scores
    assert np.argmax(table["f2"]) == 3
    assert table["rank"][:4] == [3, 1, 2, 4] and np.isnan(table["rank"][4])


def test_readings_that_all_vote_have_the_figures_of_merit_of_so_many_raters():
    masks = readings(4)
    plain = sc.evaluate(masks, spacing=SPACING).fuzzy_scores
    repeated = sc.evaluate(masks, spacing=SPACING, rater_of={"rater[12]": "a"}, repeats_vote=True).fuzzy_scores
    assert repeated.select("f0", "f1", "f2", "fuzzy_dice").rows == plain.select("f0", "f1", "f2", "fuzzy_dice").rows


def test_equal_raters_share_a_rank():
    a, b = readings(2)
    assert sc.evaluate([a, b, a], spacing=SPACING).fuzzy_scores["rank"] == [1, 3, 1]


@pytest.mark.parametrize("n", [2, 5, 11])
@pytest.mark.parametrize("domain", ["box", "grid"])
def test_conformity_and_kappa_equal_their_textbook_formulas(n, domain):
    masks = [np.pad(mask, 3) for mask in readings(n + 1)]
    *raters, algorithm = masks
    result = sc.evaluate(raters, [algorithm], spacing=SPACING, kappa_domain=domain, truth_from="all", methods="sba")
    pairs = list(itertools.combinations(raters, 2))
    yes = votes = np.sum(raters, axis=0)
    if domain == "box":
        yes = votes[tuple(slice(used.min(), used.max() + 1) for used in votes.nonzero())]
    observed = ((yes**2 + (n - yes) ** 2 - n) / (n * (n - 1))).mean()
    chance = (yes.mean() / n) ** 2 + (1 - yes.mean() / n) ** 2
    (row,) = result.agreement
    assert row["conformity_index"] == pytest.approx(
        sum((a & b).sum() for a, b in pairs) / sum((a | b).sum() for a, b in pairs)
    )
    assert row["fleiss_kappa"] == pytest.approx((observed - chance) / (1 - chance))
    assert (row["raters"], row["kappa_domain"], row["kappa_domain_voxels"]) == (n, domain, yes.size)
    volumes = [(votes >= k).sum() * VOXEL_ML for k in range(1, n + 1)]
    assert result.agreement_levels["volume_ml"] == pytest.approx(volumes)
    assert (row["union_ml"], row["unanimous_ml"]) == pytest.approx((volumes[0], volumes[-1]))


def test_raters_who_fill_their_box_alike_agree_perfectly():
    (row,) = sc.evaluate([np.pad(np.ones((3, 3), bool), 2)] * 3, spacing=1).agreement
    assert (row["conformity_index"], row["fleiss_kappa"], row["disputed_ml"]) == (1, 1, 0)


def test_repeating_a_reading_changes_no_agreement():
    a, b, c = readings(3)
    once = sc.evaluate([a, b, c], spacing=SPACING, analyses="subsets")
    thrice = sc.evaluate([a, a, a, b, c], spacing=SPACING, analyses="subsets", rater_of={"rater[123]": "a"})
    for name in ("agreement", "agreement_levels", "subsets"):
        for mine, theirs in zip(once.tables[name], thrice.tables[name], strict=True):
            assert mine == pytest.approx(theirs)


@pytest.mark.parametrize("method", ["majority", "staple", "sba"])
def test_subsets_equal_fusing_each_subset_afresh(method):
    masks = readings(4)
    table = sc.evaluate(masks, spacing=SPACING, analyses="subsets", subset_method=method).subsets
    whole = np.asarray(sc.fuse(masks, method, spacing=SPACING))
    assert (table["raters"], table["subsets"], any(table["sampled"])) == ([2, 3, 4], [6, 4, 1], False)
    for row in table:
        subsets = list(itertools.combinations(masks, row["raters"]))
        fused = [np.asarray(sc.fuse(subset, method, spacing=SPACING)) for subset in subsets]
        dice = [fuzzy_dice(mask, whole) for mask in fused]
        assert (row["mean_dice"], row["min_dice"]) == pytest.approx((np.mean(dice), min(dice)))
        assert row["mean_volume_ml"] == pytest.approx(np.mean([mask.sum() for mask in fused]) * VOXEL_ML)
        assert row["mean_fuzzy_dice"] == pytest.approx(
            np.mean([fuzzy_dice(np.mean(subset, axis=0), np.mean(masks, axis=0)) for subset in subsets])
        )


def test_the_subsets_of_a_crowd_are_sampled_and_settle():
    table = sc.evaluate(readings(40), spacing=SPACING, methods="majority", analyses="subsets").subsets
    assert len(table) <= 20 and max(table["subsets"]) == 20 and table["sampled"][0]
    assert table["mean_fuzzy_dice"] == sorted(table["mean_fuzzy_dice"])
    assert (table[-1]["raters"], table[-1]["mean_dice"]) == (40, 1)


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_a_subset_of_raters_who_read_twice_is_fused_as_if_the_others_were_not_there(method):
    masks = dict(zip(("a1", "a2", "b1", "b2", "c1", "c2", "d1"), readings(7)))

    def fused(people):
        own = {name: mask for name, mask in masks.items() if name[0] in people}
        rater_of = {name: name[0] for name in own}
        return np.array([sc.fuse(own, method, rater_of=rater_of), sc.fuzzy_truth(own, rater_of=rater_of)], float)

    rater_of = {name: name[0] for name in masks}
    table = sc.evaluate(masks, spacing=SPACING, rater_of=rater_of, analyses="subsets", subset_method=method).subsets
    assert table["raters"] == [2, 3, 4]
    for row in table:
        subsets = itertools.combinations("abcd", row["raters"])
        expected = np.mean([list(map(fuzzy_dice, fused(people), fused("abcd"))) for people in subsets], axis=0)
        assert [row["mean_dice"], row["mean_fuzzy_dice"]] == pytest.approx(expected)
