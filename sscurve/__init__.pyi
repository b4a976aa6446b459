from . import curve as curve
from . import lineups as lineups
from .core.forecast import Forecast as Forecast
from .core.model import FitError as FitError
from .data import datasets as datasets
from .evaluate.facts import describe as describe
from .evaluate.results import TournamentResults as TournamentResults
from .evaluate.tournament import tournament as tournament
from .features.lags import Lags as Lags
from .features.macro import Macro as Macro
from .features.relief import RReliefF as RReliefF
from .models.ar1 import AR1 as AR1
from .models.combination import Combination as Combination
from .models.combination import MinVariance as MinVariance
from .models.convexity import convexity_check as convexity_check
from .models.direct import Direct as Direct
from .models.dns import DNS as DNS
from .models.huber_ar1 import HuberAR1 as HuberAR1
from .models.random_walk import RandomWalk as RandomWalk
from .models.theta import Theta as Theta
from .models.var import BVAR as BVAR
from .models.var import VAR as VAR

__version__: str
from .data.readers import LeftOutWarning as LeftOutWarning
from .data.readers import read_macro as read_macro
from .data.readers import read_yields as read_yields
