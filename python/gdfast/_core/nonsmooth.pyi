from gdfast._arrays import Floats
from gdfast._core import Outcome, Risk, Settings

def interior_point(risk: Risk, x0: Floats, settings: Settings, /) -> Outcome: ...
