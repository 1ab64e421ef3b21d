"""Asks a small vision-language model about a Raven matrix, and shows what it was sent and what it said.

It needs the train extra and downloads 500 MB, but no key and no GPU. For a hosted model, set its key and change MODEL,
for example to "openai/gpt-6-luna", and leave out `model_args`.
"""

import os
import tempfile

import avr_agents

MODEL = "hf/HuggingFaceTB/SmolVLM-256M-Instruct"
QUICK = bool(os.environ.get("AVR_GYM_QUICK"))

with tempfile.TemporaryDirectory() as out:
    summary = avr_agents.evaluate(
        "single-shot",
        "RavenFairChoice-v0",
        model=MODEL,
        model_args={"do_image_splitting": False},
        agent_args={"cot": False, "retries": 0},
        max_tokens=8 if QUICK else 48,
        prompt="Choose." if QUICK else None,
        episodes=1 if QUICK else 4,
        out=out,
    )
    for episode in avr_agents.Run(out).episodes():
        for exchange in episode["usage"]["exchanges"]:
            print(f"{episode['puzzle_id']}\n  added: {exchange['prompt']}\n  reply: {exchange['reply'].strip()}")
        print(f"  outcome: {episode['error'] or ('right' if episode['correct'] else 'wrong')}")

print(f"accuracy {summary['accuracy']:.0%}")
