# scr-usb train --c configs/dialog/finetune_paper.yaml
# After pretrain_paper.yaml.
algorithm: supervised
pretrain_path: saved_models/dialog_paper
num_labels: 40000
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
num_eval_iter: 625
patience: 4
num_train_iter: 12500
