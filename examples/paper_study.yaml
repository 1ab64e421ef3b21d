# The study of Urgun and Arı (arXiv 2511.11916): four models x four architectures x five runs x 1,200 puzzles,
# and their ablation without chain of thought.
#
#   avr-gym eval examples/paper_study.yaml --dry-run    # count the calls and tokens; needs no key
#   avr-gym eval examples/paper_study.yaml              # run it; the same command goes on after a stop
#   avr-gym score runs/paper/* --lpips                  # add their protocol in full
#   avr-gym report runs/paper/* --out report.html
#
# Providers retire models. Put current ones in place of those that are gone. A reasoning model takes no
# temperature, and `temperature: null` unsets the preset's.

preset: paper # the text view, 200 puzzles in each of six layouts, no tools, no retry, temperature 0.1, five runs
out: runs/paper

envs:
  - RavenFair-v0

agents:
  - single-shot
  - embedding
  - self-reflection
  - multi-agent
  - { agent: single-shot, name: single-shot-no-cot, agent_args: { cot: false } }

models:
  - { model: openai/gpt-6-luna, temperature: null } # in the paper: gpt-4.1-mini
  - { model: anthropic/claude-haiku-5-5, temperature: null } # in the paper: Claude 3.5 Haiku
  - gemini/gemini-1.5-flash
  - { model: groq/llama-3.3-70b-versatile, concurrency: 4 }
