# Serves the fits of rc.R with nothing but base R. Requests are doubles, so that they arrive exactly
# and fast. Each reply is a line of JSON after a mark, since R functions print what they like.
# The user's code may mask any global name, so ours live apart from those.
local(envir = new.env(parent = asNamespace("stats")), {
  words <- commandArgs(trailingOnly = TRUE)
  unhex <- function(hex) {
    starts <- seq(1, nchar(hex), 2)
    `Encoding<-`(rawToChar(as.raw(strtoi(substring(hex, starts, starts + 1), 16))), "UTF-8")
  }
  sys.source(unhex(words[1]), environment())
  task <- words[3]
  labelled <- words[4] != "none"
  shape <- as.integer(words[5:6])

  listed <- function(items) paste0("[", paste(items, collapse = ","), "]")
  quoted <- function(texts) {
    spell <- function(text) utf8ToInt(iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte"))
    listed(vapply(texts, function(text) listed(spell(text)), ""))
  }
  as_array <- function(x) {
    sizes <- if (is.null(dim(x))) length(x) else dim(x)
    digits <- sub("Inf", "Infinity", sub("NA", "NaN", sprintf("%.17g", as.double(x))))
    listed(c(listed(sizes), listed(digits)))
  }
  reply <- function(...) {
    fields <- c(...)
    pairs <- paste0('"', names(fields), '":', fields, collapse = ",")
    cat("\x1erobustcheck{", pairs, "}\n", sep = "")
    flush(stdout())
  }
  described <- function(condition) {
    call <- conditionCall(condition)
    name <- if (is.call(call)) deparse(call[[1]])[1] else "estimator"
    place <- if (!name %in% c("estimator", "eval", "doTryCatch")) substr(deparse(call)[1], 1, 60)
    paste0(if (length(place)) paste0("in ", place, ": "), conditionMessage(condition))
  }

  # Returns the fields of a reply: those that `work` gives, or its error, and any warnings.
  attempt <- function(work) {
    warned <- character()
    note <- function(warning) {
      if (length(warned) < 3) warned <<- union(warned, described(warning))
      tryInvokeRestart("muffleWarning")
    }
    sink(stderr())
    on.exit(while (sink.number()) sink())
    fields <- tryCatch(
      withCallingHandlers(work, warning = note),
      unreadable = function(error) c(unreadable = quoted(conditionMessage(error))),
      error = function(error) c(error = quoted(described(error)))
    )
    c(fields, warnings = quoted(warned))
  }

  reader <- if (labelled) "read_regression" else paste0("read_", task)
  if (!exists(reader, inherits = FALSE)) reader <- "read_any"

  # The ways to call it that its arguments leave open, the likeliest first.
  open_manners <- function(arguments) {
    if (labelled) {
      by_formula <- arguments[1] == "formula" || arguments[2] %in% c(NA, "...")
      formula <- if (words[4] == "origin") "through_origin" else "with_formula"
      return(if (by_formula) formula else "with_labels")
    }
    if (task == "correlation") return(c("whole", "by_pair", "by_two_columns"))
    apart <- switch(task, mean = , scale = , statistic = "by_column", scores = "by_cell")
    # A table is called X, so a function of X that pools its columns has a fault.
    if (identical(arguments[1], "X")) return("whole")
    if (task == "statistic" || shape[2] == 1) c(apart, "whole") else c("whole", apart)
  }

  # One trial on an ordinary table settles the manner for the whole run.
  suits <- function(manner) {
    set.seed(0)
    X <- matrix(rnorm(prod(shape)), shape[1])
    told <- lapply(setNames(nm = keywords), switch, norm = Inf, sample_weight = rep(1, nrow(X)), 0)
    size <- switch(task, mean = , scale = ncol(X), scores = nrow(X), correlation = ncol(X)^2)
    found <- try(suppressWarnings(fit(manner, X, NULL, told)), silent = TRUE)
    !inherits(found, "try-error") && all(length(found) == size)
  }

  fit <- function(manner, X, y, told) {
    do.call(paste0("call_", manner), c(alist(estimator, get(reader), X, y), told))
  }

  hello <- attempt({
    code <- tryCatch(str2expression(unhex(words[2])), error = function(error) {
      stop(sub("^<text>:([^\n]*).*", "it does not parse, at \\1", error$message), call. = FALSE)
    })
    estimator <- eval(code, globalenv())
    if (!is.function(estimator)) stop("it is a ", class(estimator)[1], call. = FALSE)
    defaults <- formals(args(estimator))
    arguments <- c(names(defaults), NA)
    keywords <- intersect(words[-(1:6)], arguments[-1])
    # In covMcd and its kin, `seed` is the generator's whole state. We call set.seed anyway.
    if (!identical(defaults$seed, quote(expr = ))) keywords <- setdiff(keywords, "seed")
    manners <- open_manners(arguments)
    manner <- c(if (length(manners) > 1) Find(suits, manners), manners)[1]
    c(keywords = quoted(keywords), manner = quoted(manner), reader = quoted(reader))
  })
  reply(hello)

  input <- file("stdin", "rb")
  take <- function(count) readBin(input, "double", count)
  values <- function(count, whole) {
    found <- take(count)
    found[is.nan(found)] <- NA
    if (whole) as.integer(found) else found
  }
  while (length(head <- take(5))) {  # rows, columns, whether X and y are whole, and the seed
    X <- matrix(values(head[1] * head[2], head[3]), head[1])
    y <- if (labelled) values(head[1], head[4])
    told <- lapply(setNames(nm = words[-(1:6)]), function(name) take(take(1)))
    set.seed(head[5] %% .Machine$integer.max)
    reply(attempt({
      model <- fit(manner, X, y, Filter(length, told[keywords]))
      parts <- if (is.list(model)) Filter(length, model) else list(model)
      c(parts = listed(vapply(parts, as_array, "")))
    }))
  }
})
