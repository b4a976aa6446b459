"""One AutoCurve forecast, with its intervals, beside one default AFNS fit."""

from collections.abc import Iterator

import sscurve as ss
from benchmarks.autocurve_scores import reference_panels
from benchmarks.timing import best_time, duration, print_table

HORIZONS = (1, 3, 6, 12, 24, 60)


def rows() -> Iterator[list[str]]:
    for name, y in reference_panels().items():
        auto = best_time(lambda y=y: ss.AutoCurve().fit(y).get_forecast(HORIZONS).conf_int(0.1))
        afns = best_time(lambda y=y: ss.AFNS().fit(y))
        yield [name, "{} × {}".format(*y.shape), duration(auto), duration(afns), f"{auto / afns:.2f}"]


def main() -> None:
    print_table(["panel", "size", "AutoCurve", "AFNS fit", "ratio"], rows())


if __name__ == "__main__":
    main()
