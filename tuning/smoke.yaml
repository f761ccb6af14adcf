# scr-usb sweep tuning/smoke.yaml --out runs
# A check of the installation on the packaged sample. Its scores are no benchmark.
settings:
  dataset: sample
  net: sentence-transformers/all-MiniLM-L6-v2
  num_labels: 90
  num_validation: 90
  lr: 1e-4
  num_train_iter: 100
  num_eval_iter: 25
  strong_aug: stored
grid:
  algorithm: [supervised, scr_ce]
seeds: [0, 1]
