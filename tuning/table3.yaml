# scr-usb sweep tuning/table3.yaml --out runs
# The SCR paper's Table 3: its components, one by one.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
grid:
  corpus:
    - {dataset: fsa, num_labels: 600}
    - {dataset: amazon, num_labels: 150}
  method:
    - {algorithm: supervised}
    - {algorithm: fixmatch, p_cutoff: 0.98}  # "Baseline"
    - {algorithm: scr_ce, reassemble: false}  # "+Consist"
    - {algorithm: scr_ce}  # "+Consist + Re-assemble"
seeds: [0, 1, 2]
