"""A split's distribution as a small chart, centred on x = 0 and starting at y = 0."""

from .colours import Colours
from .distributions import Distribution
from .markup import INK, MUTED, Drawing, rect, shorten, show_count, text, text_width

_WIDTH = 128
_HEIGHT = 34
_SIZE = 9
_LINE = 11
_GREY = "#8d96a0"
_OUTLINE = 'stroke="#6b7480" stroke-width="0.5"'


def draw_distribution(distribution: Distribution, colours: Colours) -> Drawing:
    if distribution.bins.are_levels:
        chart = _draw_levels(distribution, colours, _LINE + 6)
    else:
        chart = _draw_histogram(distribution, colours, _LINE + 6)
    name = text(shorten(distribution.feature_name, 10, chart.width / 1.13), 0, _LINE, 10, bold=True)
    caption = show_count(int(distribution.counts.sum()) + distribution.n_missing, "given row")
    if distribution.n_missing:
        caption += f", {distribution.n_missing:,} missing"
    bottom = chart.height + _LINE
    markup = name + chart.markup + text(caption, 0, bottom, _SIZE, colour=MUTED)
    width = max(chart.width, text_width(caption, _SIZE))
    return Drawing(f'<g class="distribution">{markup}</g>', width, bottom + 5)


def _parts(distribution: Distribution, index: int, colours: Colours) -> dict[int, str]:
    """The colour of each column that has rows in this bin, in the order of stacking."""
    counts = distribution.counts[index].tolist()
    if len(counts) > 1:
        return {column: colours.of_classes[column] for column in colours.class_order if counts[column]}
    if not counts[0]:
        return {}
    if distribution.means is None or colours.scale is None:
        return {0: _GREY}
    return {0: colours.scale.colour(float(distribution.means[index]))}


def _draw_histogram(distribution: Distribution, colours: Colours, top: float) -> Drawing:
    bins = distribution.bins
    width = max(_WIDTH, text_width("".join(bins.labels), _SIZE) + 10)
    left = -width / 2
    base = top + _HEIGHT
    step = width / bins.count
    unit = _HEIGHT / int(distribution.counts.sum(axis=1).max())
    outline = "" if distribution.means is None else _OUTLINE
    elements = []
    for index, counts in enumerate(distribution.counts.tolist()):
        y = base
        for column, colour in _parts(distribution, index, colours).items():
            y -= unit * counts[column]
            elements.append(
                rect(left + index * step + 0.5, y, step - 1, unit * counts[column], colour, outline)
            )
    elements.append(rect(left, base, width, 0.6, MUTED))
    if bins.n_left is not None:
        elements.append(
            rect(left + bins.n_left * step - 0.7, top - 1, 1.4, _HEIGHT + 4, INK, 'class="threshold"')
        )
    elements.append(text(bins.labels[0], left, base + _LINE, _SIZE, anchor="start", colour=MUTED))
    elements.append(text(bins.labels[1], -left, base + _LINE, _SIZE, anchor="end", colour=MUTED))
    return Drawing("".join(elements), width, base + _LINE)


def _draw_levels(distribution: Distribution, colours: Colours, top: float) -> Drawing:
    names = [shorten(label, _SIZE, _WIDTH / 2) for label in distribution.bins.labels]
    start = -_WIDTH / 2 + max(text_width(name, _SIZE) for name in names) + 4
    unit = (_WIDTH / 2 - start) / int(distribution.counts.sum(axis=1).max())
    outline = "" if distribution.means is None else _OUTLINE
    elements = []
    for index, counts in enumerate(distribution.counts.tolist()):
        x = start
        y = top + index * _LINE
        elements.append(text(names[index], start - 4, y + 8, _SIZE, anchor="end", colour=MUTED))
        for column, colour in _parts(distribution, index, colours).items():
            elements.append(rect(x, y + 1, unit * counts[column], _LINE - 3, colour, outline))
            x += unit * counts[column]
    if distribution.bins.n_left is not None:
        y = top + distribution.bins.n_left * _LINE - 1
        elements.append(rect(-_WIDTH / 2, y, _WIDTH, 1, INK, 'class="threshold"'))
    return Drawing("".join(elements), _WIDTH, top + len(names) * _LINE)
