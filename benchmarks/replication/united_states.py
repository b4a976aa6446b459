"""The study of machine learning on macro series, for US Treasury yields."""

import numpy as np
import pandas as pd

import sscurve as ss
from benchmarks.replication.markdown import table, verdict
from benchmarks.timing import reference_panel
from sscurve.evaluate.tournament import FORESIGHT

TRAINING, TEST = 41, 11
LEARNERS = ["SVM", "Random forest", "kNN", "Neural network", "AdaBoost"]
TOP = ", top 5"
ITS_TOP_FIVE = {"IRLTLT01EZM156N", "FEDFUNDS", "AHETPI", "TREAST", "BUSLOANS"}


def races() -> dict[str, ss.TournamentResults]:
    # Blank rows before 2017 let every training yield be paired with earlier macro figures, at any horizon.
    y = reference_panel("us_cmt_monthly").loc[:"2021-04", 1:].tail(TEST + TRAINING + TEST).copy()
    y.iloc[:TEST] = np.nan
    exog, seen = reference_panel("us_macro_monthly").ffill(limit=2), TEST + TRAINING
    same_date, lagged = ss.lineups.macro_ml(ss.Macro(perfect_foresight=True)), ss.lineups.macro_ml()
    return {
        "perfect foresight": ss.tournament(same_date, y, exog, split=seen / len(y)),
        "lagged": ss.tournament(lagged, y, exog, split=seen / len(y)),
        "lagged, one month ahead": ss.tournament(lagged, y, exog, initial=seen, step=1, horizons=[1]),
    }


def section() -> str:
    runs = races()
    cells = {
        name: race.scores.assign(model=race.scores["model"].str.removesuffix(FORESIGHT)).pivot(
            index="maturity", columns="model", values="relative_rmse"
        )[list(ss.lineups.macro_ml())]
        for name, race in runs.items()
    }
    means = pd.DataFrame({name: scores.mean() for name, scores in cells.items()})
    claims = pd.DataFrame({name: conclusions(scores) for name, scores in cells.items()})
    winning = {name: ", ".join(mean.index[mean < 1]) or "none" for name, mean in means.items()}
    selected = runs["perfect foresight"].importances()
    selected = selected[selected["model"].str.startswith("SVM" + TOP)].groupby("feature")["selected"].mean()
    top = selected.nlargest(5).index
    return f"""## United States: machine learning on macro series

Wendy Chong Pooi Mun and Varian Soong forecast Treasury yields at 1, 2, 3, 5, 7, 10, 20 and 30 years from 29
features, 2017-01 to 2021-04, training on the first 80%. Their text has no scores and no list of the features, so
only its conclusions can be checked. We use the Federal Reserve's constant-maturity yields, and 29 series from
FRED-MD (McCracken and Ng), FRED and the OECD that include its top five. **These are revised figures, not those
known at the time.** The euro-area yield ends two months early, and we repeat its last value.

The study does not say that its features are lagged, and has no random walk. So there are three runs:

- **perfect foresight**: the learners know each test month's macro figures. That is how the study reads, and it
  is no forecast. The VAR and ARIMA never see the future.
- **lagged**: the same split, forecasting 1 to {TEST} months ahead from figures published by the origin.
- **lagged, one month ahead**: refitted in each of the {TEST} test months.

Models that beat the random walk on average over the maturities:

{table(list(winning), [list(winning.values())])}

The test period starts in June 2020, and short yields barely moved in it, which makes the ratios there very large.
Eleven months are too few to settle anything, in the study's favour or against it.

### Its conclusions

Its central claim is the fourth: that macro series improve forecasts of long yields.

{table(["the study concludes", *runs], claims.itertuples())}

Its top five features are the euro-area 10-year yield, the funds rate, hourly earnings, the Federal Reserve's
holdings and business loans. With perfect foresight, RReliefF here most often picks
{", ".join(f"`{name}`" for name in top)}, of which {len(ITS_TOP_FIVE & set(top))} are among those.
Our other 24 candidates need not be the study's, and in 41 months many series share one trend.

### Scores

Means over the eight maturities.

{table(["model", *runs], ([name, *(f"{score:.2f}" for score in row)] for name, row in means.iterrows()))}
"""


def conclusions(cells: pd.DataFrame) -> dict[str, str]:
    long, winner = cells.loc[20:], cells.idxmin(axis=1)
    selected = [name + TOP for name in LEARNERS]
    statistical = long[["Linear regression", "VAR", "ARIMA"]].mean(axis=None)
    cases = {
        "ARIMA is best at 1 to 10 years": winner.loc[:10] == "ARIMA",
        "SVM is best at 20 and 30 years": winner.loc[20:].str.startswith("SVM"),
        "Each learner beats the statistical models' average at 20 and 30 years": long[LEARNERS].mean()
        < statistical,
        "Macro series help there: each learner beats ARIMA": long[LEARNERS].mean() < long["ARIMA"].mean(),
        "Selection improves each learner": cells[selected].mean().to_numpy() < cells[LEARNERS].mean(),
        "Selection harms linear regression, at each maturity": cells["Linear regression" + TOP]
        > cells["Linear regression"],
        "(untested there) Each learner beats the random walk at 20 and 30 years": long[LEARNERS].mean() < 1,
    }
    return {claim: f"{verdict(found)} ({found.sum()} of {len(found)})" for claim, found in cases.items()}
