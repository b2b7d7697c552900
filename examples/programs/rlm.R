# MASS's robust regression as a robustcheck program. It needs MASS and jsonlite.
# Arguments are passed on to rlm: `Rscript rlm.R maxit=1000 method=MM`.
options(warn = 1)  # print warnings as they occur, which is to stderr
words <- commandArgs(trailingOnly = TRUE)
settings <- lapply(sub(".*=", "", words), type.convert, as.is = TRUE)
names(settings) <- sub("=.*", "", words)

fit <- function(request) {
  set.seed(request$seed %% .Machine$integer.max)
  beta <- coef(do.call(MASS::rlm, c(list(cbind(1, request$X), request$y), settings)))
  list(coef = exact(beta[-1]), intercept = exact(beta[1]))
}

# jsonlite 1.8.4 writes at most 15 digits, whatever `digits` says, and a double needs 17.
exact <- function(x) {
  numbers <- ifelse(is.finite(x), sprintf("%.17g", x), "null")
  structure(paste0("[", paste(numbers, collapse = ","), "]"), class = "json")
}

explain <- function(error) {
  text <- conditionMessage(error)
  if (grepl("singular", text)) list(refusal = text) else list(error = text)
}

input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1)) > 0) {
  request <- jsonlite::fromJSON(line)
  answer <- c(list(version = 1, id = request$id), tryCatch(fit(request), error = explain))
  writeLines(jsonlite::toJSON(answer, auto_unbox = TRUE, json_verbatim = TRUE))
  flush(stdout())
}
