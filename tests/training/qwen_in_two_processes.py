"""Run by `accelerate launch`: both stages of foresight-qwen on a tiny Qwen3-VL, with Qwen's own chat template.

The runs under FSDP follow in the same processes, since starting two takes longer than those runs do.
"""

import json
import os
import sys
from itertools import islice
from pathlib import Path

import fsdp_on_cpus
import transformers
from accelerate import PartialState
from trl.chat_template_utils import qwen3_vl_chat_template

from avr_gym import Mixture, to_messages
from avr_training import grpo, levels, recipes, rollouts, sft
from avr_training.traces.stream import TraceSource, trace_sources
from avr_training.vlm.scratch import make_tokenizer

ODD = {"image_size": 64, "features": "color", "difficulty": 2, "tools": ["color"], "prompt": "Find it."}
ROWS = [
    {"env": "OddOneOut-v0", "weight": 2, "settings": ODD | {"reward": "foresight"}, "teacher": {"box_step": 10}},
    {"env": "levelled:Brightness", "settings": {"tools": ["levelled:Hint"], "reward": "exact"}},
]
SMALLER = {"mixture": ROWS, "env_settings": {}, "optimizer": "muon", "curriculum": "adaptive"}
SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
HEADER = "assistant\n"
"""A token of its own, or this small vocabulary would merge it with the start of the reply."""


def write_tiny_qwen(folder, recipe):
    sources = trace_sources(Mixture.of(recipe["mixture"], recipe["env_settings"]))
    writer = make_tokenizer([], ())
    writer.chat_template = qwen3_vl_chat_template
    text = ""
    for source, count in zip(sources, (150, 20)):
        chats = [to_messages(trace.episode, result_role="tool") for trace in islice(source, count)]
        text += "".join(writer.apply_chat_template(chats, tools=source.env.tool_schemas, tokenize=False))
    for token in (*SPECIAL, HEADER):
        text = text.replace(token, "\0")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=make_tokenizer(text.split("\0"), sources[0].values).backend_tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|pad|>",
        extra_special_tokens=SPECIAL,
    )
    tokenizer.add_tokens([HEADER])
    pixels = {"shortest_edge": 64 * 64, "longest_edge": 64 * 64}
    images = transformers.Qwen2VLImageProcessor(patch_size=16, size=pixels)
    processor = transformers.Qwen3VLProcessor(
        images, tokenizer, transformers.Qwen3VLVideoProcessor(), qwen3_vl_chat_template
    )
    ids = dict(zip(("vision_start", "vision_end", "image", "video"), tokenizer.convert_tokens_to_ids(SPECIAL[2:])))
    rope = {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    config = transformers.Qwen3VLConfig(
        text_config={"vocab_size": len(tokenizer), "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
        | {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16, "rope_parameters": rope},
        vision_config={"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1, "out_hidden_size": 64}
        | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0]},
        **{f"{name}_token_id": number for name, number in ids.items()},
    )
    transformers.set_seed(0)
    transformers.Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)


def noting(function, path, what):
    def noted(*arguments, **named):
        with path.open("a") as file:
            print(json.dumps(what(*arguments, **named)), file=file)
        return function(*arguments, **named)

    return noted


def main(out):
    with PartialState(cpu=True).main_process_first():
        if not (out / "base").exists():
            write_tiny_qwen(out / "base", recipes.load("foresight-qwen", SMALLER))
    rank = os.environ["RANK"]
    near = TraceSource.near
    TraceSource.near = noting(near, out / f"sft-{rank}.jsonl", lambda _, index: index)
    rollouts.Rollout.reset = noting(
        rollouts.Rollout.reset, out / f"grpo-{rank}.jsonl", lambda _, **row: row["puzzle_id"]
    )
    levels.Levels.figures = noting(levels.Levels.figures, out / f"levels-{rank}.jsonl", lambda self: self.state)
    grpo._Trainer._generate_single_turn = noting(
        grpo._Trainer._generate_single_turn,
        out / f"prompts-{rank}.jsonl",
        lambda self, ids, *_, **__: self.processing_class.batch_decode(ids),
    )
    stages = {
        sft: {"model": str(out / "base"), "max_steps": 70, "learning_rate": 1e-2, "dataloader_num_workers": 0},
        grpo: {"model": str(out / "sft"), "max_steps": 3, "use_vllm": False, "max_completion_length": 128},
    }
    for stage, changes in stages.items():
        name = stage.__name__.rpartition(".")[2]
        changes |= {"gradient_accumulation_steps": 1 if stage is sft else 4, "disable_tqdm": True}
        overrides = {key if key == "model" else f"{name}.{key}": value for key, value in changes.items()}
        stage.train(recipes.load("foresight-qwen", SMALLER | overrides), out / name)
        PartialState().wait_for_everyone()
    TraceSource.near = near
    fsdp_on_cpus.main(out, ROWS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
