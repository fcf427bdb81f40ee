"""The load driver, whose own figures count."""

import json

from rig import WBTRACE, wbtrace

from .clients import Figures
from .stage import Scene, cases_of

case = cases_of("Driver", WBTRACE)


def drive(scene: Scene, *options: object) -> None:
    scene.disk.set(bytes_per_s=50 << 20)
    settings = dict(zip(options[::2], options[1::2])) | dict([scene.line.split()] if scene.line else [])
    words = [word for setting in settings.items() for word in setting]
    scene.report = json.loads(wbtrace("run", "--path", scene.path, "--format", "json", "--duration", "10s", *words).stdout)
    load = scene.report["load"]
    scene.figures = Figures(load["latency_ms"]["max"], load["latency_ms"]["mean"], load["tps"], 0)


@case("driver.pacing")
def unpaced_checkpoints(scene: Scene) -> None:
    """Checkpoints without pacing"""
    drive(scene, "--pacing", "none", "--data-size", "64MB", "--max-wal-size", "32MB", "--rate", 100, "--checkpoint-interval", "4s")
