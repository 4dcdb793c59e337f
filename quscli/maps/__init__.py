"""The estimators. Each is one file and one line below; its key is its name under `maps` in a study."""

from quscli.maps import attenuation, homodyned_k, nonlinearity
from quscli.maps.estimator import Estimator

ESTIMATORS: dict[str, Estimator] = {
    "homodyned_k": homodyned_k.ESTIMATOR,
    "attenuation": attenuation.ESTIMATOR,
    "nonlinearity": nonlinearity.ESTIMATOR,
}
