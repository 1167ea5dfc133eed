"""Contrast, as WCAG measures it, of what a terminal is really sent."""

import pytest
from rich.color import ColorSystem
from textual.color import Color

from foldchat.widgets.themes import DARK, LIGHT
from foldchat.widgets.transcript.painting import Palette

pytestmark = [
    pytest.mark.parametrize("theme", [DARK, LIGHT], ids=["dark", "light"]),
    pytest.mark.parametrize("system", [ColorSystem.TRUECOLOR, ColorSystem.EIGHT_BIT], ids=str),
]


def shown(theme, system, roles):
    variables = theme.to_color_system().generate()
    style = Palette.from_theme(variables, Color.parse(theme.background)).style(roles)
    return [each.downgrade(system).get_truecolor() for each in (style.color, style.bgcolor)]


def luminance(colour):
    linear = (c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.normalized)
    return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize(
    "roles",
    [
        "user",
        "user muted",
        "user primary",
        "muted",
        "cursor muted",
        "added success",
        "removed error",
        "added success changed",
    ],
)
def test_text_is_readable(theme, system, roles):
    dark, light = sorted(map(luminance, shown(theme, system, roles)))
    assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_diffs_are_red_and_green_and_the_users_rows_stand_out(theme, system):
    for red, green, blue in shown(theme, system, "added success"):
        assert green > max(red, blue) + 20
    for red, green, blue in shown(theme, system, "removed error"):
        assert red > max(green, blue) + 20
    assert shown(theme, system, "user")[1] != shown(theme, system, "")[1]
