# Usage: Rscript jags.R PROGRAM FOLDER CHAINS DRAWS MODULE VARIABLE...
# FOLDER holds data.R and inits.R, and gets draws.bin: the CPU seconds, then each variable's draws.
suppressPackageStartupMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
in_folder <- function(name) file.path(arguments[2], name)
chains <- as.integer(arguments[3])
variables <- arguments[-(1:5)]
load.module(arguments[5], quiet = TRUE)

data <- dget(in_folder("data.R"))
inits <- lapply(1:chains, function(chain) {
  c(dget(in_folder("inits.R")), .RNG.name = "base::Mersenne-Twister", .RNG.seed = chain)
})
used <- system.time({
  model <- jags.model(arguments[1], data, inits, chains, n.adapt = 500, quiet = TRUE)
  update(model, 500, progress.bar = "none")
  draws <- jags.samples(model, variables, as.integer(arguments[4]), progress.bar = "none")
})

# A variable's axes are (element, draw, chain); reversed, the variables can be laid end to end.
by_element <- function(x) aperm(array(x, c(prod(head(dim(x), -2)), tail(dim(x), 2))))
seconds <- used[["user.self"]] + used[["sys.self"]]
writeBin(c(seconds, unlist(lapply(draws[variables], by_element), use.names = FALSE)),
         in_folder("draws.bin"))
