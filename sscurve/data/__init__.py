"""Reading yields and macro series from publishers' files, and the embedded data set."""

from sscurve.data import datasets as datasets
