"""Ways to divide rows into training and test sets. Import them from ``fastresample``."""
