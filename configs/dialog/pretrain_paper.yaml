# scr-usb pretrain --c configs/dialog/pretrain_paper.yaml
# The paper's size. --objective gives its other pretrained models.
objective: dialog
pairs: dialog
vocabulary_size: 4000
embedding_size: 256
hidden_size: 1024
epochs: 5
save_name: dialog_paper
