# scr-usb sweep tuning/table5.yaml --out runs
# The SCR paper's Table 5: its two LLMs. They need a GPU or a server, and Llama is gated.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
  dataset: fsa
grid:
  num_labels: [300, 600, 1500]
  method:
    - {algorithm: supervised}
    - {algorithm: scr_ce, llm: Qwen/Qwen1.5-7B-Chat}
    - {algorithm: scr_ce, llm: meta-llama/Llama-2-7b-chat-hf}
seeds: [0, 1, 2]
