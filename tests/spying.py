"""A user's network for the supervised trainer."""

import torch


class Spy(torch.nn.Module):
    """It has dropout and a lazy layer, and notes what it is given."""

    seen = []  # noqa: RUF012
    stop_at = None

    def __init__(self, actions):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.3), torch.nn.LazyLinear(actions))

    def forward(self, images):
        Spy.seen.append((self.training, images))
        if len(Spy.learned_from()) == Spy.stop_at:
            raise KeyboardInterrupt
        return self.layers(images[:, :, ::4] / 255 - 1)

    @classmethod
    def learned_from(cls):
        return [images for training, images in cls.seen if training]
