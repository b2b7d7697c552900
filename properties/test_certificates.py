"""No point within a certified radius gets another label."""

from dataclasses import replace

import robustcheck as rc

from .near_misses import near_miss, verdicts
from .references import REFERENCES, certifier

test_certificates = rc.gate(*REFERENCES, checks=["certificate-sound"])


@near_miss
def test_one_percent_more_is_unsound():
    subject = replace(certifier, fit=lambda *given: 1.01 * certifier.fit(*given))
    assert verdicts(subject, "certificate-sound") == {"failed"}
