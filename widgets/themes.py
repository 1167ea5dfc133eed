"""The two themes of foldchat. Textual's own themes work too."""

from textual.theme import Theme

DARK = Theme(
    name="foldchat-dark",
    primary="#7aa2f7",
    secondary="#5fc9c0",
    accent="#c3a1f7",
    success="#8fcf7a",
    warning="#e5b567",
    error="#f2788f",
    foreground="#d3d8e8",
    background="#14161f",
    surface="#1c1f2b",
    panel="#282c3d",
    dark=True,
)

LIGHT = Theme(
    name="foldchat-light",
    primary="#2f5fc4",
    secondary="#0f7d78",
    accent="#7d46c2",
    success="#2a6e1e",
    warning="#96620a",
    error="#c22a4b",
    foreground="#262a38",
    background="#fbfbfd",
    surface="#eff1f6",
    panel="#dfe2ec",
    dark=False,
)
