"""Pixels to the tensors that ImageNet-normalised encoders take."""

from collections.abc import Sequence

import numpy as np
import torch

from deixis.arrays import Pixels


def normalised(images: Sequence[Pixels], device: str) -> torch.Tensor:
    """Stack RGB images of one size into a (N, 3, H, W) batch."""
    batch = torch.from_numpy(np.stack(images)).to(device).float() / 255
    mean, deviation = batch.new_tensor([0.485, 0.456, 0.406]), batch.new_tensor([0.229, 0.224, 0.225])
    return ((batch - mean) / deviation).permute(0, 3, 1, 2).contiguous()
