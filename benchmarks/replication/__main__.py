from pathlib import Path

from benchmarks.replication import papers, south_africa, united_states

PAGE = Path(__file__).parents[2] / "docs" / "replication.md"
OPENING = """# Replication

Published figures beside ours: two forecasting studies, whose models are the line-ups `direct_vs_factor()` and
`macro_ml()`, and the papers behind the models. This command computes every figure of ours and writes this page:

```sh
SSCURVE_REFERENCE_DATA=folder/of/panels python -m benchmarks.replication
```

The panels are not part of the project; each section names its publisher. Scores are RMSE relative to the random
walk's on the dates that both have, so below 1 is a win. [Tournaments](tournaments.md) defines them.
"""

if __name__ == "__main__":
    sections = [OPENING, *(study.section() for study in (south_africa, united_states, papers))]
    PAGE.write_text("\n".join(sections), encoding="utf-8")
    print(f"wrote {PAGE}")
