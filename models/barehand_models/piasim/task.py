"""PiaSim's training on true poses, before PiaNet learns through it."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from barehand_models.geometry.skeleton import JOINT_COUNT
from barehand_models.piasim.network import PiaSim, keystroke_loss
from barehand_models.piasim.windows import WINDOW, Keystrokes, Windows
from barehand_models.task import Batch, Examples, Rows, Task


class PiaSimTask(Task):
    error_name = "keystroke_error"
    outputs = ("keys",)
    network: PiaSim

    def __init__(self, *, width: int, keystrokes: Keystrokes) -> None:
        super().__init__()
        self.network, self.keystrokes = PiaSim(width), keystrokes

    def examples(self, rows: Rows) -> Examples:
        return Windows(rows, self.keystrokes)

    def usable(self, rows: Rows) -> np.ndarray:
        return np.flatnonzero(Windows(rows, self.keystrokes).valid)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with torch.autocast(batch["keys"].device.type, enabled=False):
            logits = self.network.logits(batch["window_mm"])
        # The keystroke loss alone settles on pressing nothing, where its gradient vanishes.
        entropy = F.binary_cross_entropy_with_logits(logits, batch["keys"], reduction="sum") / len(logits)
        keystrokes = keystroke_loss(logits.sigmoid(), batch["keys"]).mean()
        return {"loss": entropy + 0.3 * keystrokes, "keystrokes": keystrokes}

    def errors(self, batch: Batch) -> Tensor:
        with torch.autocast(batch["keys"].device.type, enabled=False):
            return keystroke_loss(self.network(batch["window_mm"]), batch["keys"])

    def example_inputs(self) -> Batch:
        return {"window_mm": 30 * torch.randn(2, WINDOW, JOINT_COUNT, 3)}


TASK = PiaSimTask
