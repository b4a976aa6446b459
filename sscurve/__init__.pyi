from . import curve as curve
from .core.forecast import Forecast as Forecast
from .core.model import FitError as FitError
from .data import datasets as datasets
from .models.ar1 import AR1 as AR1
from .models.convexity import convexity_check as convexity_check
from .models.dns import DNS as DNS
from .models.huber_ar1 import HuberAR1 as HuberAR1
from .models.random_walk import RandomWalk as RandomWalk
from .models.theta import Theta as Theta
from .models.var import BVAR as BVAR
from .models.var import VAR as VAR

__version__: str
