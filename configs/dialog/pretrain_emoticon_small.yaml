# scr-usb pretrain --c configs/dialog/pretrain_emoticon_small.yaml
# About a third of them, as the paper's Emo2M.
objective: emoticon
pairs: dialog
vocabulary_size: 256
embedding_size: 64
hidden_size: 256
epochs: 2
num_validation: 2000
max_examples: 24000
save_name: emoticon_small
