# Usage: Rscript whole_run.R PROGRAM TABLE DRAWS FILE VARIABLE...
# What a user of rjags does for one fit: sample, print the summary and save the draws.
suppressPackageStartupMessages(library(rjags))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
data <- c(table[sapply(table, is.numeric)], N = nrow(table))
inits <- lapply(1:4, function(chain) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain))
model <- jags.model(arguments[1], data, inits, 4, n.adapt = 500, quiet = TRUE)
update(model, 500, progress.bar = "none")
draws <- coda.samples(model, arguments[-(1:4)], as.integer(arguments[3]), progress.bar = "none")
print(summary(draws))
saveRDS(draws, arguments[4])
