from . import curve as curve
from .core.forecast import Forecast as Forecast
from .core.model import FitError as FitError
from .data import datasets as datasets

__version__: str
