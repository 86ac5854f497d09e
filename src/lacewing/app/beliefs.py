"""Priors for probabilities, stated in words and drawn as they are typed."""

import numpy as np
from nicegui import ui

from lacewing.analyses.beta_statements import FLAT, Belief, parse_belief
from lacewing.app.controls import Control, text_box
from lacewing.app.problems import Problem
from lacewing.app.workspace import Submission
from lacewing.errors import ModelError

_WIDTH, _HEIGHT = 300, 46
_OPEN = "With no prior given, every value from 0% to 100% is equally likely."


def drawing(belief: Belief) -> str:
    """An SVG of the density, with its 95% interval shaded. It holds numbers only."""
    if belief.fixed is not None:
        x = belief.fixed * _WIDTH
        shapes = f'<path class="curve fixed" d="M{x:.1f},{_HEIGHT}V2"/>'
    else:
        # Quantiles find a narrow peak. The ends are left out, as the density may be infinite there.
        lower, upper = np.clip(belief.interval, 1e-4, 1 - 1e-4)
        inner = np.clip(belief.quantile(np.linspace(0.001, 0.999, 60)), 1e-4, 1 - 1e-4)
        values = np.unique([*np.linspace(0.001, 0.999, 120), *inner, lower, upper])
        density = belief.density(values)
        heights = density / max(density.max(), 3) * (_HEIGHT - 2)
        points = np.array(
            [f"{x * _WIDTH:.1f},{_HEIGHT - y:.1f}" for x, y in zip(values, heights, strict=True)]
        )
        within = " ".join(points[(values >= lower) & (values <= upper)])
        ends = [f"{x * _WIDTH:.1f},{_HEIGHT}" for x in (lower, upper)]
        shapes = f'<polygon points="{ends[0]} {within} {ends[1]}"/>'
        shapes += f'<polyline class="curve" points="{" ".join(points)}"/>'
    ticks = "".join(
        f'<text x="{share * _WIDTH / 100}" y="{_HEIGHT + 12}">{share}%</text>'
        for share in range(0, 101, 25)
    )
    return (
        f'<svg viewBox="-14 0 {_WIDTH + 30} {_HEIGHT + 15}" role="img" aria-label="{belief.name}">'
        f'<path class="axis" d="M0,{_HEIGHT}H{_WIDTH}"/>{shapes}{ticks}</svg>'
    )


class StatedBelief(Control):
    """One entry of `--prior`, such as that for sensitivity[stool]."""

    def __init__(self, quantity: str, subject: str = "") -> None:
        super().__init__(quantity)
        self.quantity, self._otherwise = quantity, FLAT
        with self.box.classes("belief"):
            self.input = text_box("").props("placeholder='such as 70% to 90%'")
            self._picture = ui.html(sanitize=False)
            self._rule = ui.label().classes("help rule")
        self.end()
        self.rename(subject)
        self._draw()
        self.input.on_value_change(self._draw)
        self.input.on("blur", lambda: self.box.classes(remove="typing"), [])

    def rename(self, subject: str) -> None:
        self.subject = subject
        self.name = f"{self.quantity}[{subject}]" if subject else self.quantity
        self.input.label = self.quantity.capitalize() + f" of {subject}" * bool(subject)
        self.box.props["data-field"] = self.name

    def fall_back_on(self, belief: Belief) -> None:
        """An empty box draws the prior that applies instead, as from a file."""
        self._otherwise = FLAT if self.statement else belief
        if not self.statement:
            self._draw()

    @property
    def statement(self) -> str:
        return " ".join((self.input.value or "").split())

    def _belief(self) -> Belief:
        try:
            return parse_belief(self.statement) if self.statement else self._otherwise
        except ModelError as error:
            raise Problem.of(error) from None

    def _draw(self) -> None:
        try:
            belief = self._belief()
        except Problem as problem:
            self._picture.content = self._rule.text = ""
            self.box.classes("typing")  # half a sentence is not yet a mistake, so it is not red
            self.show(problem)
            return
        self.show(None)
        self._picture.content = drawing(belief)
        self._rule.text = _OPEN if belief.is_flat and not self.statement else belief.sentence

    def add_to(self, submission: Submission) -> None:
        self._belief()
        if self.statement:
            submission.arguments.setdefault("prior", {})[self.name] = self.statement

    def owns(self, problem: Problem) -> bool:
        return bool(self.statement) and problem.place == f"--prior {self.name}"

    def place_in_words(self, problem: Problem) -> str:
        return ""
