"""Draws learning.gif, every step of a default run on `cartpole`: python docs/images/draw_learning.py"""

from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from nac_control.bench.trials import FIRST_SEED
from nac_control.reports.drawing import ALARM, COLOURS, INK, MUTED, RULE, style
from nac_control.training.train import Training

BALANCED_SECONDS = 6
PAUSE_MS = 600


def learn():
    """Rows of episode, position, angle, force and fall, until a little into the first balanced episode."""
    training = Training({"task": "cartpole", "seed": FIRST_SEED, "stop_when_balanced": 1, "episodes": 30})
    trainer, rows = training.trainer, []

    def note(step):
        position, _, angle, _ = step.next_observation
        rows.append((trainer.run_episodes + 1, position, angle, step.action.item(), step.terminal))

    trainer.on_transition.append(note)
    result = training.run()
    assert result.first_balanced, "this run never balanced"
    shown = result.steps - result.episodes[-1].steps + round(BALANCED_SECONDS * result.settings.control_rate)
    return np.array(rows[:shown]), result.settings


def frames(rows, settings):
    episodes, positions, angles, forces, falls = rows.T
    seconds = np.arange(1, len(rows) + 1) / settings.control_rate
    degrees = np.degrees(angles)
    canvas = FigureCanvasAgg(Figure((7.6, 2.3), dpi=100))
    scene = canvas.figure.add_axes((0.01, 0.02, 0.44, 0.84), xlim=(-1.25, 1.25), ylim=(-0.25, 1.25), aspect=1)
    scene.axis("off")
    scene.plot([-1.2, 1.2], [-0.03, -0.03], color=RULE, linewidth=3)
    (cart,) = scene.plot([], [], color=INK, linewidth=14, solid_capstyle="round")
    (pole,) = scene.plot([], [], linewidth=5, solid_capstyle="round")
    (push,) = scene.plot([], [], color=COLOURS[1], linewidth=3, solid_capstyle="butt")
    title = canvas.figure.text(0.02, 0.9, "", fontsize=11, weight="bold")
    chart = canvas.figure.add_axes((0.54, 0.2, 0.44, 0.72), xlim=(0, seconds[-1]), ylim=(-35, 35))
    chart.set(xlabel="seconds of experience, from nothing", ylabel="pole angle, degrees")
    chart.axhline(0, color=RULE, linewidth=1)
    (trace,) = chart.plot([], [], color=COLOURS[0], linewidth=1.5)
    (crosses,) = chart.plot([], [], "x", color=ALARM, markeredgewidth=2)
    canvas.figure.text(0.02, 0.82, f"{settings.algorithm}, simulated {settings.task}", color=MUTED)

    for count, (x, angle, force, fell) in enumerate(zip(positions, angles, forces, falls, strict=True), 1):
        cart.set_data([x - 0.1, x + 0.1], [-0.03, -0.03])
        pole.set(data=([x, x + np.sin(angle)], [0, np.cos(angle)]), color=ALARM if fell else COLOURS[0])
        push.set_data([x, x + 0.5 * force / settings.max_force], [-0.18, -0.18])
        ends = np.flatnonzero(falls[:count])
        trace.set_data(*(np.insert(values[:count], ends + 1, np.nan) for values in (seconds, degrees)))
        crosses.set_data(seconds[ends], degrees[ends])
        title.set_text(f"Episode {episodes[count - 1]:.0f}" + (": fell" if fell else ""))
        canvas.draw()
        yield Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB")


def main():
    rows, settings = learn()
    with style():
        pictures = list(frames(rows, settings))
    palette = pictures[-1].quantize(48, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    durations = (1000 / settings.control_rate + PAUSE_MS * rows[:, -1]).tolist()
    path = Path(__file__).with_name("learning.gif")
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)
    print(f"{path}: balanced in episode {rows[-1, 0]:.0f}")


if __name__ == "__main__":
    main()
