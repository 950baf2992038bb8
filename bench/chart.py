"""The comparison as one SVG: a panel of bars for each work, each on a scale of its own."""

from .report import WORKS, number, ours, theirs

DRAWN = ("admissions_32", "round_trips_32", "round_trips_1", "wake_ms")
PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 420, 160, 125, 220, 22


def _panel(figures: dict, work: str, x: int, y: int) -> str:
    title, more_is_better = WORKS[work]
    bars = {"Wakeful": ours(figures)[work]} | theirs(figures, work)
    hint = "" if more_is_better else " (less is better)"
    parts = [f'<text x="{x}" y="{y}" font-weight="600">{title}{hint}</text>']
    for row, (name, value) in enumerate(bars.items()):
        top, width = y + 12 + row * ROW_HEIGHT, max(BAR_WIDTH * value / max(bars.values()), 1)
        left, colour = x + LABEL_WIDTH, "#a9b0bb" if row else "#2f6fed"
        parts += [
            f'<text x="{x}" y="{top + 13}">{name}</text>',
            f'<rect x="{left}" y="{top}" width="{width:.1f}" height="16" fill="{colour}"/>',
            f'<text x="{left + width + 6:.1f}" y="{top + 13}">{number(value)}</text>',
        ]
    return "\n".join(parts)


def svg(figures: dict) -> str:
    panels = [
        _panel(figures, work, 20 + index % 2 * PANEL_WIDTH, 30 + index // 2 * PANEL_HEIGHT)
        for index, work in enumerate(DRAWN)
    ]
    size = f'width="{2 * PANEL_WIDTH + 20}" height="{2 * PANEL_HEIGHT + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} rx="8" fill="#fff"/>', *panels, "</svg>\n"])
