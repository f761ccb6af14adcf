# scr-usb sweep tuning/dialog_scr.yaml --out runs
# SCR beside labelled-only on the Dial encoder, after configs/dialog/pretrain_dialog.yaml.
settings:
  dataset: fsa
  num_labels: 600  # 200 a class
  net: char_lstm
  pretrain_path: saved_models/dialog
  max_length: 161
  pooling: mean
  lr: 1e-3
  clip_grad: 1
  batch_size: 32
  num_train_iter: 200
  num_warmup_iter: 20
  num_eval_iter: 100
  average_last: 0.25
grid:
  algorithm: [supervised, scr_ce]
seeds: [0, 1, 2]
