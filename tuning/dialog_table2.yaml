# scr-usb sweep tuning/dialog_table2.yaml --out runs
# The dialog paper's Table 2, after each configs/dialog/pretrain_*.yaml of the smaller size.
settings:
  num_labels: 5000
  dataset: tweets
  balanced: false
  num_validation: 4000
  net: char_lstm
  max_length: 161
  clip_grad: 1
  batch_size: 32
  eval_batch_size: 128
  num_train_iter: 800
  num_warmup_iter: 20
  num_eval_iter: 400
  average_last: 0.25
  select_by: macro_f1
  vocabulary_size: 256
  embedding_size: 64
  hidden_size: 256
  lowercase: true
grid:
  model:
    - {name: Default, algorithm: supervised}
    - {name: Dial, algorithm: supervised, pretrain_path: saved_models/dialog}
    - {name: Lang, algorithm: supervised, pretrain_path: saved_models/language}
    - {name: SeqAE, algorithm: supervised, pretrain_path: saved_models/autoencoder}
    - {name: Emo-third, algorithm: supervised, pretrain_path: saved_models/emoticon_small}
    - {name: Emo, algorithm: supervised, pretrain_path: saved_models/emoticon}
    - {algorithm: logreg}
    - {algorithm: linsvm}
search:
  samples: 2  # The mean at 1e-3, and the maximum at 3e-3.
  seeds: [0]
  space:
    pooling: [max, mean]
    lr: [3e-3, 1e-3]
seeds: [0, 1, 2]
