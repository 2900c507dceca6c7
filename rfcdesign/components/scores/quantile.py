"""The normal quantile function, for kernels to inline.

It is algorithm AS 241 of Wichura (1988), "The percentage points of the normal distribution":
a ratio of polynomials for the centre, one for the tails and one for the far tails.
"""

import math

from rfcdesign.components.kernels.elementary import exp2, log2
from rfcdesign.components.kernels.intrinsics import fma, polynomial
from rfcdesign.core.compiled import inlined
from rfcdesign.variables.copula import EDGE

_LN_2 = math.log(2)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)

# fmt: off
_centre_numerator = polynomial(
    3.3871328727963666080, 1.3314166789178437745e2, 1.9715909503065514427e3,
    1.3731693765509461125e4, 4.5921953931549871457e4, 6.7265770927008700853e4,
    3.3430575583588128105e4, 2.5090809287301226727e3,
)
_centre_denominator = polynomial(
    1.0, 4.2313330701600911252e1, 6.8718700749205790830e2,
    5.3941960214247511077e3, 2.1213794301586595867e4, 3.9307895800092710610e4,
    2.8729085735721942674e4, 5.2264952788528545610e3,
)
_tail_numerator = polynomial(
    1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550,
    3.64784832476320460504, 1.27045825245236838258, 2.41780725177450611770e-1,
    2.27238449892691845833e-2, 7.74545014278341407640e-4,
)
_tail_denominator = polynomial(
    1.0, 2.05319162663775882187, 1.67638483018380384940,
    6.89767334985100004550e-1, 1.48103976427480074590e-1, 1.51986665636164571966e-2,
    5.47593808499534494600e-4, 1.05075007164441684324e-9,
)
_far_numerator = polynomial(
    6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580,
    2.96560571828504891230e-1, 2.65321895265761230930e-2, 1.24266094738807843860e-3,
    2.71155556874348757815e-5, 2.01033439929228813265e-7,
)
_far_denominator = polynomial(
    1.0, 5.99832206555887937690e-1, 1.36929880922735805310e-1,
    1.48753612908506148525e-2, 7.86869131145613259100e-4, 1.84631831751005468180e-5,
    1.42151175831644588870e-7, 2.04426310338993978564e-15,
)
# fmt: on


@inlined
def normal_score(u: float) -> float:
    """`copula.normal_scores` of one probability."""
    offset = u - 0.5
    if abs(offset) <= 0.425:
        r = fma(-offset, offset, 0.180625)
        return offset * _centre_numerator(r) / _centre_denominator(r)
    r = math.sqrt(-_LN_2 * log2(max(min(u, 1.0 - u), EDGE)))
    if r <= 5.0:
        size = _tail_numerator(r - 1.6) / _tail_denominator(r - 1.6)
    else:
        size = _far_numerator(r - 5.0) / _far_denominator(r - 5.0)
    return math.copysign(size, offset)


@inlined
def score_slope(u: float, score: float) -> float:
    """The derivative of `normal_score`. It is 0 at the very ends, where scores are cut off."""
    slope = _ROOT_TWO_PI * exp2(score * score * (0.5 / _LN_2))
    return slope if min(u, 1.0 - u) >= EDGE else 0.0
