# The checks' formulas in R, each named after its module and function in Python. A script copies
# those that it needs, so blank lines stand only between them. Indices come counted from 0.

rms <- function(values) {
  top <- max(abs(values))  # far outliers must not overflow
  if (isTRUE(top > 0)) top * sqrt(mean((values / top)^2)) else top
}

spread <- function(X) rms(scale(scale(X, as.matrix(X)[1, ], FALSE), scale = FALSE))

scale_of <- function(X) Find(function(size) size > 0, c(spread(X), max(abs(X)), 1))

fitted_to <- function(X, model) c(X %*% model$coef) + sum(model$intercept)

mean_move <- function(clean, start, end) rms(end - start) / scale_of(clean$X)

mean_profile <- function(clean, model) (model - colMeans(clean$X)) / spread(clean$X)

mean_transformed <- function(model, change) c(change$matrix %*% model) + change$shift

regression_move <- function(clean, start, end) {
  shift <- sum(end$intercept) - sum(start$intercept)
  rms(clean$X %*% (end$coef - start$coef) + shift) / scale_of(clean$y)
}

regression_profile <- function(clean, model) {
  (fitted_to(clean$X, model) - mean(clean$y)) / (if (spread(clean$y)) spread(clean$y) else 1)
}

linear_transformed_plane <- function(model, change) {
  coef <- solve(t(change$matrix), model$coef, tol = 0) * change$stretch
  level <- sum(model$intercept) * change$stretch - sum(coef * change$shift)
  list(coef = coef, intercept = level + change$raised)
}

classification_profile <- function(clean, model) {
  values <- fitted_to(clean$X, model)
  if (rms(values) > 1e-9 * min(1, spread(clean$X))) values / rms(values) else 0 * values
}

classification_move <- function(clean, start, end) {
  rms(classification_profile(clean, end) - classification_profile(clean, start))
}

covariance_move <- function(clean, start, end) {
  stretch <- sqrt(rms(end$covariance - start$covariance))
  max(rms(end$location - start$location), stretch) / scale_of(clean$X)
}

covariance_profile <- function(clean, model) {
  c(mean_profile(clean, model$location), model$covariance / spread(clean$X)^2)
}

covariance_transformed <- function(model, change) {
  covariance <- change$matrix %*% model$covariance %*% t(change$matrix)
  list(location = mean_transformed(model$location, change), covariance = covariance)
}

covariance_variance <- function(model, axis) c(axis %*% model$covariance %*% axis)

scale_move <- function(clean, start, end) max(abs(end - start) / apply(clean$X, 2, scale_of))

scale_transformed <- function(scales, change) abs(diag(change$matrix)) * scales

scale_least_gap <- function(clean, column) min(diff(sort(clean$X[, column + 1])))

scale_allowed_gap <- function(scales, column, limit) limit * scales[column + 1]

correlation_move <- function(clean, start, end) max(abs(end - start))

correlation_against <- function(matrix, i, j, sign) 1 - sign * matrix[i + 1, j + 1]

base_unmoved <- function(model, change) model

# The projection, which is the same for every basis.
model_subspace <- function(basis) tcrossprod(svd(basis)$u)

subspace_move <- function(clean, start, end) sqrt(sum((end - start)^2) / 2)

subspace_transformed <- function(projection, change) {
  change$matrix %*% projection %*% t(change$matrix) / sum(change$matrix[1, ]^2)
}

subspace_share_lost <- function(projection, axis) 1 - c(axis %*% projection %*% axis)

# The largest lead of one row over another in `first` that `second` does not keep.
overturned <- function(first, second) {
  ordered <- first[order(second, -first)]
  max(cummax(ordered) - ordered) / max(spread(first) + 1e-3 * max(abs(first)), 1e-300)
}

scores_move <- function(clean, start, end) max(overturned(start, end), overturned(end, start))

scores_outranking <- function(scores, replaced) {
  lowest <- min(scores[replaced + 1])
  clean <- scores[-(replaced + 1)]
  if (mean(clean >= lowest) >= 0.5) sum(clean >= lowest) else sum(clean > lowest)
}

statistic_move <- function(clean, start, end) {
  if (length(start) != length(end)) return(1)
  rms(end - start) / max(rms(start), rms(end), 1e-6 * scale_of(clean$X))
}

# `near` is the fit with the same outliers much nearer, which a bounded fit cannot tell apart.
breakdown_allowed_move <- function(move, clean, start, near, limit) {
  max(GROWTH * move(clean, start, near), limit)
}

breakdown_allowed_variance <- function(variance, end, axis) max(variance(end, axis), 0) * COLLAPSE

# `follow` gives what the fit to the original data should become.
symmetry_apart <- function(distance, follow, got, original) distance(follow(original), got)

symmetry_difference <- function(profile, clean, start, end) {
  rms(profile(clean, end) - profile(clean, start))
}

symmetry_moved <- function(move, clean, start, end) move(clean, start, end)

symmetry_same <- function(model) model

symmetry_follow <- function(transformed, change, model) transformed(model, change)

exact_fit_error <- function(move, clean, truth, model, unit) unit * move(clean, truth, model)

resilient_column_error <- function(clean, model, column) abs(model - colMeans(clean$X))[column + 1]

location_location_error <- function(clean, model) sqrt(sum((model - colMeans(clean$X))^2))

# All the numbers of a model, row by row.
flat <- function(model) unlist(lapply(if (is.list(model)) model else list(model), t))

error_bound_distance <- function(truth, model) sqrt(sum((flat(model) - truth)^2))

agreement_in_tolerances <- function(got, rows, wanted, room) {
  if (!is.null(rows)) got <- as.matrix(got)[rows + 1, , drop = FALSE]
  # `room` has an entry for an intercept, which is 0 where there is none.
  padded <- function(model) c(flat(model), 0)[seq_along(room)]
  alike <- is.list(got) || length(got) == length(wanted)
  if (alike) max(abs(padded(got) - padded(wanted)) / room) else Inf
}

missing_lacks_nan <- function(model) as.numeric(!anyNA(flat(model)))

missing_answers <- function(model) as.numeric(length(model) > 0)

# R draws other samples than the audit did. It goes on until the verdict is four errors clear.
consistent_signed_errors <- function(draw, errors, shape, seed, like, tolerance, fit) {
  found <- NULL
  for (n in 1:400) {
    set.seed(n)
    found <- rbind(found, errors(fit(draw(shape[1], shape[2], like), seed %% 1e6 + n), shape[2]))
    outside <- max(colSums(found > tolerance), colSums(found < -tolerance))
    if (abs(2 * outside - n) >= 4 * sqrt(n)) break
  }
  found
}

consistent_proved_bias <- function(experiment, fit) max(abs(apply(experiment(fit), 2, median)))

# Terms whose mean is 1 / efficiency - 1. R draws other samples than the audit did.
efficient_terms <- function(law, shape, seed, like, least, fit) {
  terms <- NULL
  for (n in 1:3000) {
    set.seed(n)
    samples <- replicate(law$samples, law$draw(shape[1], shape[2], like), simplify = FALSE)
    terms[n] <- min(law$excess(samples, lapply(samples, fit, seed %% 1e6 + n)), 1e100, na.rm = TRUE)
    if (n >= 100 && abs(mean(terms) - (1 / least - 1)) >= 4 * sd(terms) / sqrt(n)) break
  }
  terms
}

efficient_proved_loss <- function(experiment, fit) 1 - 1 / (1 + mean(experiment(fit)))

normal_correlated_rows <- function(rows, dim, like) {
  own <- matrix(rnorm(rows * dim), rows)
  standard <- own * sqrt(1 - CORRELATION) + rnorm(rows) * sqrt(CORRELATION)
  list(X = t(rep_len(CENTRES, dim) + rep_len(SCALES, dim) * t(standard)))
}

normal_unit_rows <- function(rows, dim, like) list(X = matrix(2 + rnorm(rows * dim), rows))

mean_location_errors <- function(model, dim) (model - rep_len(CENTRES, dim)) / rep_len(SCALES, dim)

mean_excess_over_mean <- function(samples, models) {
  nrow(samples[[1]]$X) * mean((models[[1]] - colMeans(samples[[1]]$X))^2)
}

scale_scale_errors <- function(scales, dim) scales / rep_len(SCALES, dim) - 1

scale_excess_over_deviation <- function(samples, models) {
  logs <- Map(function(sample, scales) log(scales / apply(sample$X, 2, sd)), samples, models)
  nrow(samples[[1]]$X) * mean((logs[[1]] - logs[[2]])^2)
}

normal_correlation_errors <- function(matrix, dim) matrix[upper.tri(matrix)] - CORRELATION

covariance_parameter_errors <- function(model, dim) {
  covariance <- as.matrix(model$covariance)
  variances <- diag(covariance) / rep_len(SCALES, dim)^2 - 1
  correlations <- normal_correlation_errors(cov2cor(covariance), dim)
  c(mean_location_errors(model$location, dim), variances, correlations)
}

true_plane <- function(dim, like) {
  list(coef = rep_len(c(1.5, -4), dim), intercept = if (is.null(like$intercept)) 0 else 2)
}

regression_noisy_plane <- function(rows, dim, like) {
  X <- normal_correlated_rows(rows, dim)$X
  list(X = X, y = fitted_to(X, true_plane(dim, like)) + NOISE * rnorm(rows))
}

regression_unit_plane <- function(rows, dim, like) {
  X <- scale(matrix(rnorm(rows * dim), rows), scale = FALSE)[, , drop = FALSE]
  list(X = X, y = fitted_to(X, true_plane(dim, like)) + rnorm(rows))
}

regression_plane_errors <- function(model, dim) {
  truth <- true_plane(dim, model)
  centre <- rbind(rep_len(CENTRES, dim))
  c(model$coef / truth$coef - 1, (fitted_to(centre, model) - fitted_to(centre, truth)) / NOISE)
}

regression_excess_over_squares <- function(samples, models) {
  X <- samples[[1]]$X
  sum((X %*% (models[[1]]$coef - qr.solve(X, samples[[1]]$y)))^2) / ncol(X)
}

true_axes <- function(dim) diag(dim) - 2 * tcrossprod(1:dim) / sum((1:dim)^2)

subspace_graded_rows <- function(rows, dim, like) {
  spreads <- 6 / 2^pmin(1:dim - 1, max(2, round(sum(diag(like)))))
  list(X = t(rep_len(CENTRES, dim) + true_axes(dim) %*% (spreads * matrix(rnorm(rows * dim), dim))))
}

subspace_projection_errors <- function(projection, dim) {
  c(projection - tcrossprod(true_axes(dim)[, seq_len(round(sum(diag(projection))))]))
}

# What the contract asks of an answer, besides that its numbers are finite.
valid_mean <- function(answer, X) length(answer) == ncol(X)

valid_covariance <- function(answer, X) all(lengths(answer) == ncol(X)^(1:2))

valid_regression <- function(answer, X) length(answer$coef) == ncol(X)

valid_scale <- function(answer, X) length(answer) == ncol(X) && all(answer >= 0)

valid_correlation <- function(answer, X) length(answer) == ncol(X)^2 && all(abs(answer) <= 1 + 1e-5)

valid_subspace <- function(answer, X) NROW(answer) == ncol(X) && qr(answer)$rank == NCOL(answer)

valid_scores <- function(answer, X) length(answer) == nrow(X)
