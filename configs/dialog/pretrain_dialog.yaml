# scr-usb pretrain --c configs/dialog/pretrain_dialog.yaml
# A size that trains on a CPU.
objective: dialog
pairs: dialog
vocabulary_size: 256
embedding_size: 64
hidden_size: 256
lowercase: true
optim: AdamW
lr: 5e-3
clip_grad: 1
epochs: 3
num_validation: 2000
emoji_first: true
max_replies: 2
