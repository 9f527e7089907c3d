"""The word-length study: the cheapest design that learns a data set within an error budget."""

from .search import Study, study, study_rows

__all__ = ["Study", "study", "study_rows"]
