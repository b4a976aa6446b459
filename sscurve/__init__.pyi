from . import curve as curve
from .core.forecast import Forecast as Forecast
from .core.model import FitError as FitError

__version__: str
