"""For two processes: SFT of a tiny Qwen3-VL under FSDP2, with LoRA and without, beside the same under DDP."""

import os
from pathlib import Path

import yaml
from accelerate import DistributedType, PartialState
from accelerate.state import AcceleratorState
from torch.distributed.tensor import DTensor

from avr_training import recipes, sft
from avr_training.vlm.folder import TrainingFolder

LORA = {"r": 2, "target_modules": ["q_proj", "v_proj"]}
BRIEF = {"sft.learning_rate": 1e-2, "sft.dataloader_num_workers": 0, "sft.gradient_accumulation_steps": 1}
BRIEF |= {"sft.lr_scheduler_type": "constant", "sft.warmup_steps": 0, "sft.disable_tqdm": True}


def shard_on_cpus():
    """accelerate applies its FSDP settings only on accelerators, though torch shards on CPUs as well."""
    start, save = AcceleratorState.__init__, TrainingFolder._save_model

    def started(self, *arguments, fsdp_plugin=None, **named):
        start(self, *arguments, fsdp_plugin=fsdp_plugin, **named)
        if fsdp_plugin is not None:
            self.distributed_type, self.fsdp_plugin = DistributedType.FSDP, fsdp_plugin
            PartialState._shared_state["distributed_type"] = DistributedType.FSDP

    def saved(self, trainer):
        assert any(isinstance(weight, DTensor) for weight in trainer.model.parameters())
        save(self, trainer)

    AcceleratorState.__init__, TrainingFolder._save_model = started, saved
    shipped = yaml.safe_load((Path(recipes.__file__).parents[1] / "configs/accelerate/8-gpus.yaml").read_bytes())
    os.environ.update({name.upper(): str(value) for name, value in shipped["fsdp_config"].items()})
    os.environ["ACCELERATE_USE_FSDP"] = "true"


def main(out, rows):
    given = {"mixture": rows, "env_settings": {}, "model": str(out / "base")} | BRIEF

    def train(name, steps, **changes):
        sft.train(recipes.load("foresight-qwen", given | {"sft.max_steps": steps} | changes), out / name)
        PartialState().wait_for_everyone()

    train("ddp", 2, lora=LORA)
    shard_on_cpus()
    train("lora", 1, lora=LORA)
    train("lora", 2, lora=LORA)
    train("whole", 1)
