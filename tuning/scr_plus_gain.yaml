# scr-usb sweep tuning/scr_plus_gain.yaml --out runs
# SCR+ against its own first stage, which sees the labels alone. --dataset names another corpus.
settings:
  algorithm: scr_plus
  dataset: amazon
  num_labels: 150
grid:
  teacher_share: [1, 0.333]
seeds: [0, 1, 2]
