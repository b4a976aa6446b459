from collections.abc import Iterable, Sequence


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def figures(values: Iterable[float], digits: int = 3) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values).replace("-", "−")


def verdict(cases: Iterable[bool]) -> str:
    """Whether a claim holds in all of its cases, in most, or in half at best."""
    cases = list(cases)
    return "holds" if all(cases) else "mostly holds" if 2 * sum(cases) > len(cases) else "**does not hold**"
