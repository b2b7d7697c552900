# How a function is called, and how its answer is read. The server runs these definitions, and a
# script copies those that it needs, so blank lines stand only between them.

# The first of these components or slots that a result has.
part <- function(answer, ...) {
  for (name in c(...)) {
    found <- if (isS4(answer)) attr(answer, name, TRUE) else if (is.list(answer)) answer[[name]]
    if (is.numeric(found) || is.logical(found)) return(unclass(found))
  }
}

numbers <- function(answer, ...) {
  if (is.data.frame(answer)) answer <- as.matrix(answer)
  found <- if (is.numeric(answer) || is.logical(answer)) unclass(answer) else part(answer, ...)
  if (is.null(found)) {
    wanted <- if (...length()) paste(" or a list with one of", toString(c(...)))
    given <- if (length(names(answer))) paste(" with", toString(names(answer), width = 80))
    text <- paste0("it returned a ", class(answer)[1], given, ", not numbers", wanted)
    stop(errorCondition(text, class = "unreadable"))
  }
  found
}

read_mean <- function(answer, X) c(numbers(answer, "center", "location", "mu", "loc", "estimate"))

read_covariance <- function(answer, X) {
  if (!is.list(answer) && !isS4(answer)) {
    text <- "it returned only numbers, not list(center = ..., cov = ...)"
    stop(errorCondition(text, class = "unreadable"))
  }
  list(location = read_mean(answer, X), covariance = numbers(answer, "cov", "covariance"))
}

read_regression <- function(answer, X) {
  coef <- c(numbers(answer, "coefficients", "coef"))
  # R gives NA for a column that the others explain, and predicts as if it were 0.
  if (isTRUE(part(answer, "rank") < length(coef))) coef[is.na(coef)] <- 0
  if (length(coef) != ncol(X) + 1) return(list(coef = coef, intercept = part(answer, "intercept")))
  first <- c(grep("^[(]?Intercept", names(coef)), 1)[1]
  list(coef = coef[-first], intercept = coef[[first]])
}

read_scale <- function(answer, X) {
  if (!is.null(part(answer, "cov"))) return(sqrt(diag(as.matrix(part(answer, "cov")))))
  c(numbers(answer, "scale", "s", "sigma", "sd"))
}

read_correlation <- function(answer, X) {
  found <- numbers(answer, "cor", "estimate", "cov")
  if (identical(found, part(answer, "cov"))) found <- cov2cor(found)
  if (length(found) == 1 && ncol(X) == 2) matrix(c(1, found, found, 1), 2) else found
}

read_subspace <- function(answer, X) numbers(answer, "rotation", "loadings", "vectors", "v")

read_scores <- function(answer, X) c(numbers(answer, "mah", "adjout", "distances", "scores"))

read_statistic <- function(answer, X) {
  several <- is.list(answer) && !is.data.frame(answer)
  numbers(if (several) unlist(Filter(is.numeric, unclass(answer))) else answer)
}

read_any <- function(answer, X) {
  if (is.null(part(answer, "cov"))) read_statistic(answer, X) else read_covariance(answer, X)
}

call_whole <- function(estimator, read, X, y, ...) read(estimator(X, ...), X)

call_with_labels <- function(estimator, read, X, y, ...) read(estimator(X, y, ...), X)

call_with_formula <- function(estimator, read, X, y, ...) read(estimator(y ~ X, ...), X)

call_through_origin <- function(estimator, read, X, y, ...) read(estimator(y ~ X - 1, ...), X)

call_by_column <- function(estimator, read, X, y, ...) {
  one <- function(x) read(estimator(x, ...), cbind(x))
  answers <- sapply(seq_len(ncol(X)), function(j) one(X[, j]))
  if (is.list(answers)) unlist(answers) else answers
}

# A row is as far out as its furthest cell.
call_by_cell <- function(estimator, read, X, y, ...) {
  apply(call_by_column(estimator, read, X, y, ...), 1, max)
}

call_by_two_columns <- function(estimator, read, X, y, ...) {
  found <- diag(ncol(X))
  for (j in seq_len(ncol(X))) for (i in seq_len(j - 1)) {
    pair <- X[, c(i, j), drop = FALSE]
    found[i, j] <- found[j, i] <- read(estimator(pair, ...), pair)[1, 2]
  }
  found
}

call_by_pair <- function(estimator, read, X, y, ...) {
  call_by_two_columns(function(pair) estimator(pair[, 1], pair[, 2], ...), read, X, y)
}
