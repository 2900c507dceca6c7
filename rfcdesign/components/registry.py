"""The kinds of component that a saved file can name, and the shapes that a landscape can."""

from rfcdesign.components.component import KINDS, Component
from rfcdesign.components.fields.basin import Basin
from rfcdesign.components.fields.forms import RawField
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.linked import Linked
from rfcdesign.components.multiplicative.curve_product import CurveProduct
from rfcdesign.components.multiplicative.multiplicative import Multiplicative
from rfcdesign.components.polynomials.funnel import Funnel
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.product import Product
from rfcdesign.components.ripples.ripple import Ripple
from rfcdesign.components.ripples.ripples import Ripples
from rfcdesign.components.scores.waves import ScoreWaves
from rfcdesign.components.shape import Shape
from rfcdesign.components.smooth.smooth import Smooth
from rfcdesign.components.smooth.waves import Waves
from rfcdesign.components.user_function import UserFunction

__all__ = ["KINDS", "SHAPES", "register"]

SHAPES: dict[str, type[Shape]] = {}


def register(component: type[Component], shape: type[Shape] | None = None) -> None:
    """Make a kind of component known, with the shape that draws it if there is one."""
    KINDS[component.kind] = component
    if shape is not None:
        SHAPES[shape.name] = shape


register(RawField, Rugged)
register(Waves, Smooth)
register(Polynomial, Funnel)
register(CurveProduct, Multiplicative)
register(Ripple, Ripples)
register(ScoreWaves)
register(Product)
register(Linked)
register(Basin)
register(UserFunction)
