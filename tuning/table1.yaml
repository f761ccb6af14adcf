# scr-usb sweep tuning/table1.yaml --out runs
# The SCR paper's Table 1, plus labelled-only and FreeMatch.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
  dataset: fsa
grid:
  num_labels: [300, 600, 1500]  # 100, 200 and 500 a class
  method:
    - {algorithm: supervised}
    - {algorithm: scr_ce}
    - {algorithm: scr_ee}
    - {algorithm: fixmatch, p_cutoff: 0.98}
    - {algorithm: freematch, use_quantile: true}
    - {algorithm: jointmatch}
    - {algorithm: ensemble}
seeds: [0, 1, 2]
