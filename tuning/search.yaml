# scr-usb sweep tuning/search.yaml --out runs
# The same twelve draws for each method, stopped early by ASHA. Only the winners are tested.
settings:
  dataset: fsa
  num_labels: 600
  select_by: macro_f1
grid:
  algorithm: [supervised, fixmatch, scr_ce]
seeds: [0, 1, 2]
search:
  samples: 12
  seeds: [0]
  space:
    lr: {low: 5e-6, high: 5e-5, scale: log}
    ulb_loss_ratio: [0.25, 0.5, 1]
    p_cutoff: [0.9, 0.95, 0.98]
