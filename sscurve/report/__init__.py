"""Pictures of results, and the HTML report. Each `plot_` function returns a matplotlib Figure."""

from sscurve.report.curve_plots import (
    plot_convexity,
    plot_curves,
    plot_factors,
    plot_residual_history,
    plot_residuals,
    plot_term_premium,
    plot_yields,
)
from sscurve.report.forecast_plots import plot_forecast, plot_forecast_curve
from sscurve.report.render import render_report, save_report
from sscurve.report.tournament_plots import (
    plot_cells,
    plot_direction,
    plot_importances,
    plot_intervals,
    plot_noise_floor,
    plot_relative_rmse,
    plot_winners,
)

__all__ = [
    "plot_cells",
    "plot_convexity",
    "plot_curves",
    "plot_direction",
    "plot_factors",
    "plot_forecast",
    "plot_forecast_curve",
    "plot_importances",
    "plot_intervals",
    "plot_noise_floor",
    "plot_relative_rmse",
    "plot_residual_history",
    "plot_residuals",
    "plot_term_premium",
    "plot_winners",
    "plot_yields",
    "render_report",
    "save_report",
]
