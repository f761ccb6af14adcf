# scr-usb sweep examples/my_sweep.yaml --out runs
# A method of your own beside FixMatch, on the packaged sample. Its scores are no benchmark.
settings:
  imports: [examples/my_method.py]
  dataset: sample
  net: sentence-transformers/all-MiniLM-L6-v2
  num_labels: 90
  num_validation: 90
  lr: 1e-4
  num_train_iter: 100
  num_eval_iter: 25
  strong_aug: drop_words
grid:
  algorithm: [supervised, fixmatch, margin_match]
seeds: [0, 1]
