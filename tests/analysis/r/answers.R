# Makes up small, awkward data sets and records what R's packages say of them, for the tests in tests/analysis.
# Only a change to this script calls for running it. From this folder:
#
#   micromamba create -n r -c conda-forge r-irr r-afex r-lme4 r-performance r-loo r-jsonlite
#   micromamba run -n r Rscript answers.R

set.seed(1)

# R answers from the file as it was written, so that both sides see the same rounding.
saved <- function(table, name) {
  write.csv(table, name, row.names = FALSE, quote = FALSE, na = "")
  read.csv(name)
}

# Agreement: scores drift between visits, and two people each miss one.
scores <- rnorm(14, 50, 12) + matrix(rnorm(14 * 3, 0, 6), 14) + rep(c(0, 5, -3), each = 14)
scores[3, 2] <- scores[8, 3] <- NA
scores <- saved(data.frame(visit = round(scores, 1)), "visits.csv")

iccs <- function(scores) {
  sapply(c("agreement", "consistency"), simplify = FALSE, function(type) {
    fit <- irr::icc(scores, model = "twoway", type = type, unit = "single")
    with(fit, list(
      n = subjects, icc = value, low = lbound, high = ubound, F = Fvalue, df1 = df1, df2 = df2, p = p.value
    ))
  })
}
pair <- na.omit(scores[1:2])
within_person <- aov(values ~ person, cbind(stack(pair), person = factor(seq_len(nrow(pair)))))
agreement <- list(
  two_sessions = c(iccs(scores[1:2]), list(
    mean_difference = mean(pair[[1]] - pair[[2]]),
    sd_difference = sd(pair[[1]] - pair[[2]]),
    repeatability = 1.96 * sqrt(2) * sigma(within_person)
  )),
  three_sessions = iccs(scores)
)

# ANOVA: people differ in their slope over doses, which breaks sphericity. One lacks a cell, and a few
# cells were measured twice.
cells <- expand.grid(hand = c("left", "right"), dose = 1:4, site = c("arm", "back", "leg"), participant = 1:8)
cells <- cells[c(2:nrow(cells), 30, 77, 150), ]
slope <- rnorm(8, 1, 1.5)[cells$participant]
cells$pain <- round(rnorm(nrow(cells), 20 + slope * cells$dose + (cells$site == "leg"), cells$dose), 1)
cells <- saved(cells, "cells.csv")

fit <- afex::aov_ez("participant", "pain", cells, within = c("site", "dose", "hand"), fun_aggregate = mean)
plain <- anova(fit, correction = "none", es = "pes")
corrected <- anova(fit, correction = "GG", es = "pes")
effects <- data.frame(
  effect = rownames(plain), df1 = plain$`num Df`, df2 = plain$`den Df`, F = plain$F, p = plain$`Pr(>F)`,
  partial_eta_squared = plain$pes, epsilon = corrected$`num Df` / plain$`num Df`,
  p_corrected = corrected$`Pr(>F)`
)

# Mixed model: people have 1 to 30 trials, differ in their stimuli, and miss some ratings.
participant <- rep(1:8, c(1, 2, 3, 5, 8, 12, 19, 30))
stimulus <- round(rnorm(80, rnorm(8, 50, 10)[participant], 12))
rating <- round(rnorm(80, rnorm(8, 10, 9)[participant] + 0.7 * stimulus, 7))
rating[c(5, 40, 41)] <- NA
trials <- saved(data.frame(participant, stimulus, rating), "trials.csv")

exact <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
fit <- lme4::lmer(rating ~ stimulus + (1 | participant), trials, control = exact)
r2 <- performance::r2_nakagawa(fit)
mixed_model <- list(
  slope = lme4::fixef(fit)[["stimulus"]],
  wald_interval = as.vector(confint(fit, "stimulus", method = "Wald")),
  r2_marginal = r2$R2_marginal[[1]],
  r2_conditional = r2$R2_conditional[[1]]
)

# PSIS: draws of a normal mean, and observations from ordinary to wildly surprising. Where the tail's length
# is not whole, loo rounds it up and ArviZ, which painfit follows, rounds it down. At these sizes it is whole.
means <- saved(data.frame(mean = round(rnorm(400), 5)), "draws.csv")$mean
observed <- c(0, 1, 2.5, 5, 9)
psis <- lapply(c(30, 100, 400), function(draws) {
  log_likelihood <- outer(means[1:draws], observed, function(mean, y) dnorm(y, mean, 2, log = TRUE))
  fit <- suppressWarnings(loo::loo(log_likelihood, r_eff = 1, save_psis = TRUE))
  list(
    draws = draws, observed = observed, elpd = fit$pointwise[, "elpd_loo"],
    pareto_k = loo::pareto_k_values(fit), ess = loo::psis_n_eff_values(fit),
    limit = attr(loo::pareto_k_table(fit), "k_threshold")
  )
})
draws <- c(10, 100, 1000, 2154, 2155, 4000)
limits <- list(draws = draws, limit = sapply(draws, loo:::ps_khat_threshold))

packages <- c("base", "irr", "afex", "lme4", "performance", "loo")
jsonlite::write_json(
  list(
    agreement = agreement, anova = effects, mixed_model = mixed_model, psis = psis, pareto_k_limits = limits,
    versions = sapply(packages, function(name) format(packageVersion(name)), simplify = FALSE)
  ),
  "answers.json", auto_unbox = TRUE, digits = I(12), pretty = TRUE
)
