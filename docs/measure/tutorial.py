"""The pictures of tutorial.md, and the one at the top of the README."""

import contextlib
import io
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from bmdp_agents import DecodingAgent, collect
from bmdp_gym import BlockMDPEnv, tasks
from docs.measure import print_tables
from docs.measure.examples import run_examples

DOCS = Path(__file__).resolve().parents[1]
PICTURES = ("task.png", "states.png", "graph.png", "runs/report/curves.png")
COVER_EPISODES, COVER_FRAMES = 100, (3, 3)


def steps() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run_examples(DOCS / "tutorial.md", {})
        for picture in PICTURES:
            _keep(picture, DOCS / "images" / "tutorial" / Path(picture).name)


def cover() -> None:
    env = BlockMDPEnv(tasks.rooms(horizon=14, size=5), "pixels")
    model = DecodingAgent(env, reward_free=True, seed=0).learn(episodes=COVER_EPISODES).model()
    print(model)
    graph = model.plot_graph()
    graph.axes[0].set_title("")
    graph.set_size_inches(6.4, 5.4)
    graph.savefig(drawn := io.BytesIO(), dpi=150)

    figure = Figure((10, 4.6), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(4, 5.5))
    left.suptitle("What the agent sees")
    panels = left.subplots(*COVER_FRAMES).ravel()
    for panel, frames in zip(panels, collect(env, episodes=len(panels), seed=0).observations, strict=True):
        panel.imshow(frames[-1])
    right.suptitle(f"The {model.n_states} states that it found in {COVER_EPISODES} episodes")
    right.subplots().imshow(Image.open(drawn))
    for panel in figure.axes:
        panel.set_axis_off()
    figure.savefig(whole := io.BytesIO(), dpi=120)
    _keep(whole, DOCS / "images" / "cover.png")


def _keep(picture: str | io.BytesIO, path: Path) -> None:
    """With 256 colours, since pixel noise makes a full-colour file several times as large."""
    Image.open(picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    print_tables(steps, cover)
