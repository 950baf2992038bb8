"""The cost of an exchange as one SVG: a panel of bars for each pace, on a scale of its own."""

from .report import EXCHANGE_PEERS, EXCHANGES, exchange_ms, number

PANEL_WIDTH, PANEL_HEIGHT, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 430, 160, 170, 200, 22


def _panel(figures: dict, mode: str, x: int, y: int) -> str:
    bars = exchange_ms(figures, mode, {"wakeful": "Wakeful"} | EXCHANGE_PEERS)
    title = f"{EXCHANGES[mode]}: ms of CPU (less is better)"
    parts = [f'<text x="{x}" y="{y}" font-weight="600">{title}</text>']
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
    panels = [_panel(figures, mode, 20 + at * PANEL_WIDTH, 30) for at, mode in enumerate(EXCHANGES)]
    size = f'width="{2 * PANEL_WIDTH + 20}" height="{PANEL_HEIGHT + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} rx="8" fill="#fff"/>', *panels, "</svg>\n"])
