"""The usual ways to run the LMS rule, to measure Bellwork against."""
