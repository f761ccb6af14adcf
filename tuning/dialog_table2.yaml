# scr-usb sweep tuning/dialog_table2.yaml --out runs
# The dialog paper's Table 2, after each configs/dialog/pretrain_*.yaml of the smaller size.
settings:
  dataset: tweets
  balanced: false
  num_validation: 4000
  net: char_lstm
  max_length: 161
  optim: Adadelta
  lr: 1
  schedule: constant
  weight_decay: 0
  batch_size: 64
  eval_batch_size: 128
  num_eval_iter: 80
  patience: 4
  num_train_iter: 2400
  vocabulary_size: 256
  embedding_size: 64
  hidden_size: 256
grid:
  num_labels: [5000, 20000]
  model:
    - {algorithm: supervised}  # Default
    - {algorithm: supervised, pretrain_path: saved_models/dialog}
    - {algorithm: supervised, pretrain_path: saved_models/language}
    - {algorithm: supervised, pretrain_path: saved_models/autoencoder}
    - {algorithm: supervised, pretrain_path: saved_models/emoticon_small}
    - {algorithm: supervised, pretrain_path: saved_models/emoticon}
    - {algorithm: logreg}
    - {algorithm: linsvm}
seeds: [0, 1, 2]
