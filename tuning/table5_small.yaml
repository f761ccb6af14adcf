# scr-usb sweep tuning/table5_small.yaml --out runs
# Table 5's question, with two LLMs that run on a CPU.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
  dataset: fsa
  num_labels: 600
grid:
  method:
    - {algorithm: supervised}
    - {algorithm: scr_ce, llm: HuggingFaceTB/SmolLM2-1.7B-Instruct}
    - {algorithm: scr_ce, llm: HuggingFaceTB/SmolLM2-360M-Instruct}
seeds: [0, 1, 2]
