"""Rounding that removes the low-order bits in which platforms differ, so that reports are reproducible."""


def round_significant_digits(value: float) -> float:
    """Round `value` to six significant digits, which preserves small p-values."""
    return float(f"{value:.6g}") if abs(value) > 1e-300 else 0.0


def round_decimal_digits(value: float) -> float:
    """Round `value` to six decimal digits. The result is never -0.0."""
    return round(float(value), 6) + 0.0
