"""The columns that results have of their own. A column of `--by` joins them, so it needs another name."""

from painfit.errors import InputError

_NAMES = """
F agreement at_any_visit at_every_visit band barely_informed best bic_gain borrowed caution change
confidence_scale consistency contraction contrast converged converted df df1 df2 difference divergence_rate
divergences draws effect elpd elpd_diff epsilon ess ess_bulk ess_tail estimator exceedance exceeds_error
expectation expected_change expected_frequency explained factor failed_checks felt_stimulus few_people
few_trials first fit from_session gap_p high_mode high_mode_weight high_pareto_k icc intercept judged_against
kind learning_rate left_out level link link_consistency low_mode lower_limit max_pareto_k max_rhat
max_tree_depth mean mean_all_cues mean_difference mean_log_likelihood median method min_bfmi min_ess
min_ess_bulk min_ess_tail model n n_parameters new_participant_elpd norms_converged observed omnibus_risk
only_here origin p p_bonferroni p_corrected p_ordinary parameter pareto_k partial_eta_squared participant_sd
people percentile percept predicted predicted_rating prediction_error preferred prior_sensitive probability
protected_exceedance r r2_conditional r2_marginal r_all_cues rank ratings reference_mean reference_median
refitted reliable repeatability residual_sd rhat rmse_perception rmse_prediction sd sd_difference se se_diff
second seconds share_inside sigma_effect slope stability stacking_weight statistic subgroups subset t
term thinning tied tree_depth_limit_hits trials units upper_limit value
agreement_high agreement_low consistency_high consistency_low hdi_high hdi_low icc_high icc_low
lower_limit_high lower_limit_low mean_difference_high mean_difference_low ordinary_high ordinary_low
percentile_high percentile_low repeatability_high repeatability_low slope_high slope_low upper_limit_high
upper_limit_low claim control outcome supported
"""
RESULT_COLUMNS = frozenset(_NAMES.split())


def require_free_name(by: str | None) -> None:
    if by in RESULT_COLUMNS:
        raise InputError(
            f"--by {by} cannot be used, as the results have a column {by!r} of their own. "
            f"Read yours under another name: --column my_{by}={by} --by my_{by}"
        )
