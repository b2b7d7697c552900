"""What an estimator can promise. A claim is data; the checks give it meaning."""

from robustcheck._subjects.claim import Claim
from robustcheck._subjects.claims.behaviour import Equivariant, ExactFit, Invariant, Minimizes
from robustcheck._subjects.claims.computes import Computes
from robustcheck._subjects.claims.outliers import (
    Breakdown,
    DimensionFree,
    KappaRobust,
    Resilient,
    TransportRobust,
)
from robustcheck._subjects.claims.train_test import PlainERM, RobustERM, TrainTestRobust

CLAIMS: dict[str, type[Claim]] = {
    claim._name: claim
    for claim in (
        RobustERM,
        TrainTestRobust,
        PlainERM,
        Breakdown,
        Resilient,
        DimensionFree,
        KappaRobust,
        TransportRobust,
        Equivariant,
        Invariant,
        ExactFit,
        Minimizes,
        Computes,
    )
}
