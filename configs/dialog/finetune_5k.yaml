# scr-usb train --c configs/dialog/finetune_5k.yaml
# After pretrain_dialog.yaml. These are Dial's settings in tuning/dialog_table2.yaml.
algorithm: supervised
pretrain_path: saved_models/dialog
num_labels: 5000
dataset: tweets
balanced: false
num_validation: 4000
net: char_lstm
max_length: 161
pooling: mean
lr: 1e-3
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
