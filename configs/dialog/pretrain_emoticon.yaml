# scr-usb pretrain --c configs/dialog/pretrain_emoticon.yaml
# All the texts with an emoticon, as the paper's Emo6M.
objective: emoticon
pairs: dialog
vocabulary_size: 256
embedding_size: 64
hidden_size: 256
lowercase: true
pooling: mean
optim: AdamW
lr: 1e-3
clip_grad: 1
epochs: 3
num_validation: 2000
