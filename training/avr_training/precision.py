"""Where training in bfloat16 pays."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Where that is emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
