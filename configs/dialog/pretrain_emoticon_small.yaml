# scr-usb pretrain --c configs/dialog/pretrain_emoticon_small.yaml
# About a third of them, as the paper's Emo2M. With so few, the last state validates best.
objective: emoticon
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
max_examples: 24000
save_name: emoticon_small
