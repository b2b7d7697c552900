"""The atlas's findings in robustbase, each shown in R alone."""

import subprocess

from tests.subjects.test_program_examples import require

OPENING = """
library(robustbase)
set.seed(1)
X <- matrix(rnorm(60), 20); x <- X[, 1]; y <- X[, 2]
stops <- function(code, text) grepl(text, tryCatch({code; ""}, error = conditionMessage))
"""


def holds_in_r(code):
    require("Rscript")
    done = subprocess.run(["Rscript", "-"], input=OPENING + code, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_mcd_and_lts_lose_their_digits_to_far_outliers():
    holds_in_r("""
        centre <- function(far) { X[1:8, ] <- -far; max(abs(covMcd(X)$center)) }
        scatter <- function(far) covMcd(rbind(c(far, -far), X[-1, 1:2]))$cov
        line <- function(far) coef(ltsReg(c(-far, x[-1]), c(-far, y[-1])))
        stopifnot(centre(1e6) < 1, scatter(1e6) < 2, abs(line(1e6)) < 1)
        stopifnot(centre(1e8) > 1e7, is.nan(scatter(1e10)), stops(line(1e8), "missing value"))
    """)


def test_glmrob_needs_centred_columns():
    holds_in_r("""
        stopifnot(is.finite(coef(glmrob(y ~ x, family = gaussian))))
        stopifnot(stops(glmrob(y ~ I(x + 1e4), family = gaussian), "computationally singular"))
    """)


def test_bylogreg_has_no_answer_for_separable_classes():
    holds_in_r("stopifnot(is.na(BYlogreg(cbind(-10:9), 1 * (-10:9 > 0))$coefficients))")
