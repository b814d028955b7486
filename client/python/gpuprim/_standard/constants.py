from math import e, inf, nan, pi

__all__ = ["__array_api_version__", "e", "inf", "nan", "newaxis", "pi"]

REVISIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

__array_api_version__ = REVISIONS[-1]
newaxis = None
