# scr-usb pretrain --c configs/dialog/pretrain_emoticon.yaml
# All the texts with an emoticon, as the paper's Emo6M.
objective: emoticon
pairs: dialog
vocabulary_size: 256
embedding_size: 64
hidden_size: 256
epochs: 2
num_validation: 2000
