"""The works that reports cite. A report lists those that its text names."""

import re
from collections.abc import Iterable

REFERENCES = {
    "Betancourt 2017": "Betancourt, M. (2017). A conceptual introduction to Hamiltonian Monte Carlo. "
    "arXiv:1701.02434",
    "Bland and Altman 2003": "Bland, J. M., & Altman, D. G. (2003). Applying the right statistics: Analyses "
    "of measurement studies. Ultrasound in Obstetrics & Gynecology, 22, 85–93.",
    "Bürkner et al. 2021": "Bürkner, P.-C., Gabry, J., & Vehtari, A. (2021). Efficient leave-one-out "
    "cross-validation for Bayesian non-factorized normal and Student-t models. Computational Statistics, 36, "
    "1243–1261.",
    "Delgado-Sanchez et al. 2024": "Delgado-Sanchez, A., Charalambous, C., Trujillo-Barreto, N. J., Safi, "
    "H., Jones, A., Sivan, M., Talmi, D., & Brown, C. (2024). Test–retest reliability of Bayesian "
    "estimations of the effects of stimulation, prior information and individual traits on pain perception. "
    "European Journal of Pain, 28, 434–453. doi:10.1002/ejp.2193",
    "Hird et al. 2019": "Hird, E. J., Charalambous, C., El-Deredy, W., Jones, A. K. P., & Talmi, D. (2019). "
    "Boundary effects of expectation in human pain perception. Scientific Reports, 9, 9443.",
    "Hoffman and Gelman 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: Adaptively "
    "setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623.",
    "Hoskin et al. 2019": "Hoskin, R., Berzuini, C., Acosta-Kane, D., El-Deredy, W., Guo, H., & Talmi, D. "
    "(2019). Sensitivity to pain expectations: A Bayesian model of individual differences. Cognition, 182, "
    "127–139.",
    "Jepma et al. 2018": "Jepma, M., Koban, L., van Doorn, J., Jones, M., & Wager, T. D. (2018). Behavioural "
    "and neural evidence for self-reinforcing expectancy effects on pain. Nature Human Behaviour, 2, "
    "838–855.",
    "Koo and Li 2016": "Koo, T. K., & Li, M. Y. (2016). A guideline of selecting and reporting intraclass "
    "correlation coefficients for reliability research. Journal of Chiropractic Medicine, 15, 155–163.",
    "McGraw and Wong 1996": "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass "
    "correlation coefficients. Psychological Methods, 1, 30–46.",
    "Nakagawa and Schielzeth 2013": "Nakagawa, S., & Schielzeth, H. (2013). A general and simple method for "
    "obtaining R² from generalized linear mixed-effects models. Methods in Ecology and Evolution, 4, "
    "133–142.",
    "Onysk et al. 2024": "Onysk, J., Gregory, N., Whitefield, M., Jain, M., Turner, G., Seymour, B., & "
    "Mancini, F. (2024). Statistical learning shapes pain perception and prediction independently of "
    "external cues. eLife, 12, RP90634.",
    "Piray and Daw 2020": "Piray, P., & Daw, N. D. (2020). A simple model for learning in volatile "
    "environments. PLOS Computational Biology, 16, e1007963.",
    "Rigoux et al. 2014": "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian "
    "model selection for group studies – revisited. NeuroImage, 84, 971–985.",
    "Stephan et al. 2009": "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. "
    "(2009). Bayesian model selection for group studies. NeuroImage, 46, 1004–1017.",
    "Vaz et al. 2013": "Vaz, S., Falkmer, T., Passmore, A. E., Parsons, R., & Andreou, P. (2013). The case "
    "for using the repeatability coefficient when calculating test–retest reliability. PLoS One, 8, e73990.",
    "Vehtari et al. 2017": "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation "
    "using leave-one-out cross-validation and WAIC. Statistics and Computing, 27, 1413–1432.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC. "
    "Bayesian Analysis, 16, 667–718.",
    "Yao et al. 2018": "Yao, Y., Vehtari, A., Simpson, D., & Gelman, A. (2018). Using stacking to average "
    "Bayesian predictive distributions. Bayesian Analysis, 13, 917–1007.",
}


def cited(texts: Iterable[str]) -> list[str]:
    """The references for citations written as in `Yao et al. (2018)` or `(Yao et al. 2018)`."""
    text = re.sub(r"[(),]", "", " ".join(texts))
    return [reference for citation, reference in REFERENCES.items() if citation in text]
