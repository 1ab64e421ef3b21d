"""Draws the picture of the page on paper folding: python docs/images/draw_folding.py"""

from pathlib import Path

import numpy as np
from PIL import Image

import avr_gym

pictures = [avr_gym.make("Folding-v0", difficulty=level).reset(seed=1)[0]["image"] for level in (3, 9)]
gap = np.full((len(pictures[0]), 84, 3), 255, np.uint8)
sheet = Image.fromarray(np.hstack([pictures[0], gap, pictures[1]]))
sheet.quantize(128, Image.Quantize.MAXCOVERAGE).save(Path(__file__).with_name("folding.png"), optimize=True)
