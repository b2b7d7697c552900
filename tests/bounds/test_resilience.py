import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.random import default_rng

from robustcheck._arguments import InvalidArgument
from robustcheck._bounds import resilience as module
from robustcheck._bounds import resilience_cones, resilience_semidefinite
from robustcheck._bounds.resilience import (
    column_resilience,
    resilience,
    resilience_against,
    worst_deletion,
)
from robustcheck._bounds.resilience_tails import Progress, Tails, ascend
from robustcheck._measures.arithmetic import Bracket, precise, rounded
from robustcheck._measures.sample import Sample, take
from tests.laws import (
    NORMS,
    deletion_shifts,
    enumerated_resilience,
    gap,
    law,
    random_law,
    seeds,
    two_points,
)
from tests.reference import cases, real

LIFTS = pytest.mark.parametrize("lift", [rounded, precise])
FIFTH = Fraction(1, 5)


def small_case(seed, dim):
    random = default_rng([seed, dim])
    sample = random_law(random, 7, dim, grid=3 if seed % 3 == 0 else None, weighted=seed % 2)
    return sample, Fraction(int(random.integers(1, 14)), 14)


def contains(bracket, value):
    return bracket.lower * (1 - 1e-12) <= value <= bracket.upper * (1 + 1e-12)


def exact_square(sample, fraction):
    return max(shift @ shift for shift in deletion_shifts(sample, fraction))


@cases("resilience")
def test_reference_values(given, expected):
    sample, fraction, norm = law(given["p"]), Fraction(given["eps"]), real(given["norm"])
    found = resilience(sample, fraction, norm=norm)
    assert found.lower == pytest.approx(expected["value"], rel=1e-12, abs=0)
    assert contains(found, expected["value"])
    if sample.dim <= 2 or norm != 2:
        assert found.lower == found.upper


@NORMS
@pytest.mark.parametrize("dim", [1, 2, 4])
@seeds(6)
def test_agrees_with_enumeration_and_is_attained_by_the_worst_deletion(seed, dim, norm):
    sample, fraction = small_case(seed, dim)
    found = resilience(sample, fraction, norm=norm)
    assert contains(found, enumerated_resilience(sample, fraction, norm))
    assert found.lower == found.upper or (dim, norm) == (4, 2)
    deleted = worst_deletion(sample, fraction, norm=norm)
    assert (deleted.weights <= sample.weights / float(1 - fraction) * (1 + 1e-12)).all()
    assert gap(deleted, sample, norm) == pytest.approx(found.lower)


@pytest.mark.parametrize(("dim", "norm"), [(40, 1), (3, 1.5), (3, 4)])
@seeds(3)
def test_other_norms_get_a_bracket(seed, dim, norm):
    sample, fraction = small_case(seed, dim)
    found = resilience(sample, fraction, norm=norm)
    assert contains(found, enumerated_resilience(sample, fraction, norm))
    assert found.upper < 2 * found.lower
    assert gap(worst_deletion(sample, fraction, norm=norm), sample, norm) == pytest.approx(
        found.lower
    )


def test_a_regular_polygon_is_exact_although_every_vertex_ties():
    angles = np.arange(200) * math.tau / 200
    found = resilience(Sample(np.column_stack([np.cos(angles), np.sin(angles)])), 0.1)
    arc = math.sin(math.pi / 10) / math.sin(math.pi / 200)
    assert found.lower == found.upper == pytest.approx(arc / 180, rel=1e-12)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-90, 2.0**90, 2.0**900])
@pytest.mark.parametrize("dim", [1, 2, 5])
def test_scale_and_offset_change_nothing(scale, dim):
    X = default_rng(dim).integers(-1000, 1000, (30, dim)) / 1024
    plain, moved = resilience(Sample(X), 0.2), Sample((X + 2.0**33) * scale)
    found = resilience(moved, 0.2)
    assert (found.lower / scale, found.upper / scale) == pytest.approx(
        (plain.lower, plain.upper), rel=1e-12
    )
    assert (
        resilience_against(moved, FIFTH, plain.upper * scale, precise).upper <= found.upper * 1.001
    )


@LIFTS
def test_constant_rows_and_no_deletion_give_exactly_zero(lift):
    constant = Sample(np.full((7, 3), 0.1))
    varied = Sample(np.eye(3))
    assert resilience_against(constant, FIFTH, 0.0, lift) == Bracket(0, 0)
    assert resilience_against(varied, Fraction(0), 0.0, lift) == Bracket(0, 0)
    assert not column_resilience(constant, FIFTH, lift).any()
    assert not column_resilience(varied, Fraction(0), lift).any()
    assert gap(worst_deletion(constant, 0.2), constant) == pytest.approx(0)
    assert worst_deletion(varied, 0) == varied


def test_labels_are_a_last_column_and_rows_of_no_weight_are_ignored():
    labelled = Sample([0, 3, 1e300], [0, 4, 0], weights=[1, 1, 0])
    assert resilience(labelled, 0.5).upper == pytest.approx(2.5)
    assert worst_deletion(labelled, 0.5).weights[2] == 0


@seeds(6)
def test_column_resilience_is_exact_in_both_arithmetics(seed):
    sample, fraction = small_case(seed, 3)
    fast, exact = column_resilience(sample, fraction), column_resilience(sample, fraction, precise)
    for j in range(3):
        true = max(abs(shift[0]) for shift in deletion_shifts(take(sample, columns=[j]), fraction))
        assert fast[j] == pytest.approx(float(true), rel=1e-12)
        assert abs(exact[j] - precise(true)) < 1e-300


@pytest.mark.parametrize("dim", [1, 2, 3, 9])
@seeds(6)
def test_precise_brackets_hold_with_no_tolerance(seed, dim):
    sample, fraction = small_case(seed, dim)
    square = exact_square(sample, fraction)
    for ratio in (0.5, 1.02, 3):
        found = resilience_against(sample, fraction, ratio * math.sqrt(square), precise)
        assert Fraction(found.lower) ** 2 <= square <= Fraction(found.upper) ** 2


@seeds(6)
def test_every_proof_holds_on_its_own_and_agrees_between_the_arithmetics(seed):
    sample, fraction = small_case(seed, 3)
    tails, exact = Tails.of(sample, fraction), Tails.of(sample, fraction, precise)
    nothing = Progress(0.0, np.ones(3), math.inf, None)
    proofs = [module._radial, module._by_column, module._spectral, module._fourth]
    proofs.append(lambda tails: module._principal(np.array([0.3, -0.1, 0.2]), tails))
    proofs += [step.proof for step in resilience_cones.cones(tails, nothing, 10_000)]
    proofs.append(next(resilience_semidefinite.semidefinite(tails, nothing)).proof)
    square = precise(exact_square(sample, fraction))
    for proof in proofs:
        assert (proof(exact) * exact.factor) ** 2 >= square * (1 - precise(1e-300))
        assert float(proof(exact)) == pytest.approx(proof(tails), rel=1e-8)


@seeds(4)
def test_a_wrong_certificate_still_proves_only_what_is_true(seed):
    sample, fraction = small_case(seed, 2)
    exact, random = Tails.of(sample, fraction, precise), default_rng(seed)
    nothing = Progress(0.0, np.ones(2), math.inf, None)
    *_, cones = resilience_cones.cones(Tails.of(sample, fraction), nothing, 10_000)
    generators, corners, apexes = cones.proof.args
    size = len(exact.rows) + 1
    for bound in (
        resilience_cones._proved(generators, corners, apexes * 0.9, exact),
        resilience_semidefinite._proved(np.zeros((size, 1)), random.normal(size=size), exact),
    ):
        assert bound * exact.factor >= enumerated_resilience(sample, fraction)


@pytest.mark.parametrize(
    "proof", [module._radial, module._spectral, module._fourth, module._quick_fourth]
)
@pytest.mark.parametrize("fraction", [0.01, 0.1, 0.4, 0.8])
def test_two_points_attain_the_radial_spectral_and_fourth_moment_bounds(proof, fraction):
    tails = Tails.of(two_points(fraction, [1.0, 2.0, 2.0]), Fraction(str(fraction)))
    assert proof(tails) * tails.factor == pytest.approx(3 * fraction)


@pytest.mark.parametrize(("rows", "dim", "ratio"), [(200, 3, 1.001), (40, 16, 1.03)])
def test_cones_and_the_semidefinite_bound_settle_what_the_cheap_bounds_cannot(rows, dim, ratio):
    sample = Sample(default_rng(0).normal(size=(rows, dim)))
    tails = Tails.of(sample, FIFTH)
    *_, cheap = module._cheap(tails)
    assert cheap.upper > 1.1 * cheap.lower
    threshold = ratio * cheap.lower * tails.factor
    assert resilience_against(sample, FIFTH, threshold, precise).upper < threshold


@pytest.mark.parametrize(
    ("rows", "dim", "ratio"), [(150, 4, 1), (1000, 4, 1.35), (20_000, 10, 1.35)]
)
def test_the_width_on_gaussian_rows_is_as_documented(rows, dim, ratio):
    found = resilience(Sample(default_rng(0).normal(size=(rows, dim))), 0.1)
    assert found.upper <= ratio * found.lower


@pytest.mark.parametrize("norm", [1, 2, 3, 50])
def test_the_ends_are_never_further_apart_than_a_root_of_the_columns(norm, monkeypatch):
    def unlucky(tails, starts, **options):
        """Find nothing from the usual several starts."""
        return ascend(tails, starts, **options) if len(starts) == 1 else (0.0, starts[0])

    monkeypatch.setattr(module, "ascend", unlucky)
    found = resilience(Sample(default_rng(0).normal(size=(40, 30))), 0.1, norm=norm)
    assert found.upper <= 30 ** (1 / norm) * found.lower


@seeds(6)
def test_the_quick_fourth_moment_bound_holds_in_blocks_of_any_size(seed, monkeypatch):
    sample, fraction = small_case(seed, 3)
    tails = Tails.of(sample, fraction)
    whole = module._quick_fourth(tails)
    assert whole * tails.factor >= enumerated_resilience(sample, fraction)
    monkeypatch.setattr(module, "_BLOCK", 12)
    assert module._quick_fourth(tails) == pytest.approx(whole)


def test_a_far_threshold_is_not_refined(monkeypatch):
    monkeypatch.delattr(resilience_semidefinite, "semidefinite")
    sample = Sample(default_rng(0).normal(size=(40, 16)))
    assert resilience_against(sample, FIFTH, 0.1).lower > 0.1
    assert resilience_against(sample, FIFTH, 2.0).upper < 2.0


def test_rows_on_a_line_are_exact_in_any_dimension():
    x = default_rng(0).normal(size=300)
    found = resilience(Sample(np.outer(x, np.ones(64))), 0.1)
    assert found.lower == found.upper == pytest.approx(8 * resilience(Sample(x), 0.1).upper)


@NORMS
@seeds(10)
def test_resilience_as_a_function_of_the_fraction(seed, norm):
    random = default_rng(seed)
    sample, e = random_law(random, 20, 2), random.uniform(0.01, 0.49)
    once, twice, rest = (resilience(sample, f, norm=norm).upper for f in (e, 2 * e, 1 - e))
    assert once <= twice <= once * 2 * (1 - e) / (1 - 2 * e) * (1 + 1e-12)
    kept = worst_deletion(sample, 1 - e, norm=norm)
    assert (1 - e) * once == pytest.approx(e * rest) == pytest.approx(e * gap(kept, sample, norm))


def test_two_points_attain_the_doubling_bound():
    sample = two_points(0.2, [1.0])
    assert resilience(sample, 0.2).upper == pytest.approx(
        resilience(sample, 0.1).upper * 2 * 0.9 / 0.8
    )


@pytest.mark.parametrize("function", [resilience, worst_deletion])
@pytest.mark.parametrize(
    ("sample", "fraction", "norm", "message"),
    [
        (Sample([0, 1]), 1, 2, "fraction=1 "),
        (Sample([0, 1]), -0.1, 2, "fraction=-0.1"),
        (Sample([0, 1]), math.nan, 2, "fraction=nan"),
        (Sample([0, 1]), 0.1, 0.5, "norm=0.5"),
        ([0, 1], 0.1, 2, "pass Sample"),
    ],
)
def test_bad_arguments_are_named(function, sample, fraction, norm, message):
    with pytest.raises(InvalidArgument, match=message):
        function(sample, fraction, norm=norm)
