"""What the meter's line claims."""

import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.prompt.segments import Prompt
from foldchat.widgets.views import meter
from foldchat.widgets.views.meter import Gauge


@pytest.mark.parametrize(
    ("full", "saved", "is_shown"),
    [(28_000, -0.2, True), (29_000, -0.2, False), (29_000, 0.2, True)],
)
def test_no_loss_is_claimed_against_a_history_that_would_not_fit(full, saved, is_shown):
    gauge = Gauge.of(Prompt((), 0), Limits(), 29_000, 29_000)
    gauge = gauge._replace(full=full, saved=saved, has_folded=True)
    assert any("%" in text for text, _ in meter._figures(gauge, 120, False)) == is_shown
