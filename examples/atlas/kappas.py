"""The published bounds on aggregation rules, as docs/federated.md lists them."""

from robustcheck import KappaRobust


def median_kappa(n, f):
    return 4 * (n - f) ** 2 / (n - 2 * f) ** 2


def trimmed_kappa(n, f):
    return 6 * f * (n - f) / (n - 2 * f) ** 2


def krum_kappa(n, f):
    return 6 * (n - f) / (n - 2 * f)


def blanchard_kappa(n, f):
    return krum_kappa(n, f + 1)


def blanchard_faults(n, dim):
    """Krum on n - f - 2 neighbours needs n > 2f + 2."""
    return (n - 3) // 2


MEDIAN, TRIMMED, KRUM = map(KappaRobust, (median_kappa, trimmed_kappa, krum_kappa))
BLANCHARD = KappaRobust(blanchard_kappa, fraction=blanchard_faults)
