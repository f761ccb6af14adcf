# scr-usb train --c configs/dialog/finetune_5k.yaml
# After pretrain_dialog.yaml. With --pretrain_path None, it is the paper's Default.
algorithm: supervised
pretrain_path: saved_models/dialog
num_labels: 5000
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
