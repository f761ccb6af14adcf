# scr-usb sweep tuning/table2.yaml --out runs
# The SCR paper's Table 2, plus labelled-only and FreeMatch.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
  dataset: amazon
grid:
  num_labels: [150, 450]  # 50 and 150 a class
  method:
    - {algorithm: supervised}
    - {algorithm: scr_ce}
    - {algorithm: scr_ee}
    - {algorithm: fixmatch, p_cutoff: 0.98}
    - {algorithm: freematch, use_quantile: true}
    - {algorithm: jointmatch}
    - {algorithm: ensemble}
seeds: [0, 1, 2]
