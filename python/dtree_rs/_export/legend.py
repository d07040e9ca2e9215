"""The legend of the diagram: what its colours mean, and which rows each figure counts."""

from .colours import Colours, DivergingScale
from .distributions import Distributions
from .markup import MUTED, Drawing, rect, shorten, show_count, show_share, text, text_width, wrap
from .nodes import NodeDrawer

_SIZE = 11
_LINE = 15
_MAX_CLASSES = 40
MIN_WIDTH = 420


class _Flow:
    """Items that are placed from left to right, on as many lines as they need."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.elements: list[str] = []
        self.x = 0.0
        self.y = 0.0

    def new_line(self, height: float = _LINE) -> None:
        self.x = 0.0
        self.y += height

    def reserve(self, width: float) -> float:
        """The left edge of the next item."""
        if self.x and self.x + width > self.width:
            self.new_line(_LINE + 6)
        self.x += width
        return self.x - width

    def add_text(self, content: str, bold: bool = False) -> None:
        x = self.reserve(text_width(content, _SIZE, bold) + 10)
        self.elements.append(text(content, x, self.y, _SIZE, anchor="start", bold=bold))


def draw_legend(drawer: NodeDrawer, given: Distributions | None, width: float) -> Drawing:
    colours = drawer.colours
    flow = _Flow(width)
    flow.new_line()
    flow.add_text(_heading(colours), bold=True)
    if colours.scale is not None:
        _add_scale(flow, colours.scale, colours.view.is_classifier)
    _add_classes(flow, colours)
    flow.new_line(5)
    for line in wrap(" ".join(_notes(drawer, given)), 10, width):
        flow.new_line(13)
        flow.elements.append(text(line, 0, flow.y, 10, anchor="start", colour=MUTED))
    return Drawing(f'<g class="legend">{"".join(flow.elements)}</g>', width, flow.y + 4)


def _heading(colours: Colours) -> str:
    view = colours.view
    if not view.is_classifier:
        heading = "Leaf value" if view.model.has_own_values else "Predicted value"
    elif not view.has_shares:
        heading = "Predicted class"
    elif colours.scale is None:
        heading = "Class most above its share at the root"
    else:
        heading = f"Share of class {shorten(colours.class_names[colours.column], _SIZE, 160)}"
    return f"{heading}, in y[0]" if view.tree.n_outputs > 1 else heading


def _add_scale(flow: _Flow, scale: DivergingScale, is_share: bool) -> None:
    for tick in scale.ticks():
        label = show_share(tick) if is_share else scale.show(tick)
        if tick == scale.root:
            label += " (root)"
        width = text_width(label, _SIZE) + 14
        x = flow.reserve(width)
        flow.elements.append(rect(x, flow.y - 12, width, 17, scale.colour(tick), 'stroke="#9aa3ad"'))
        flow.elements.append(text(label, x + width / 2, flow.y, _SIZE))
    flow.x += 18


def _add_classes(flow: _Flow, colours: Colours) -> None:
    names = {
        index: shorten(colours.class_names[index], _SIZE, 160) for index in colours.class_order[:_MAX_CLASSES]
    }
    widths = {index: text_width(name, _SIZE) + 26 for index, name in names.items()}
    if flow.x + sum(widths.values()) > flow.width and names:
        flow.new_line(_LINE + 6)
    for index, name in names.items():
        x = flow.reserve(widths[index])
        flow.elements.append(rect(x, flow.y - 9, 10, 10, colours.of_classes[index]))
        flow.elements.append(text(name, x + 14, flow.y, _SIZE, anchor="start"))
    if len(colours.class_names) > _MAX_CLASSES:
        flow.add_text(f"and {len(colours.class_names) - _MAX_CLASSES} more")


def _notes(drawer: NodeDrawer, given: Distributions | None) -> list[str]:
    view = drawer.view
    model = view.model
    rows = show_count(int(view.tree.n_node_samples[0]), "training row")
    prediction = "prediction" if model.costs is None else "class of least expected cost"
    notes = [f"Boxes and branch widths describe the {rows}; the {prediction} is in bold."]
    if model.has_own_values:
        notes.append("The criterion defines the nodes' values.")
    if model.is_weighted:
        figures = "Class shares and predictions" if view.has_shares else "Predictions"
        sizes = "so are shares of rows" if drawer.shares_are_weighted else "row counts are not"
        notes.append(f"{figures} are weighted; {sizes}.")
    if view.tree._spreads and view.schema.incomplete:
        notes.append("A row with a missing value counts partly in each branch.")
    if given is not None:
        notes.append(f"Histograms count the {show_count(given.n_rows, 'row')} given as X, without weights.")
        if given.has_targets and not view.is_classifier:
            notes.append("Their bars are coloured by the mean of y.")
    return notes
