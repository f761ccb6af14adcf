# scr-usb pretrain --c configs/dialog/pretrain_autoencoder.yaml
# A size that trains on a CPU.
objective: autoencoder
pairs: dialog
vocabulary_size: 256
embedding_size: 64
hidden_size: 256
epochs: 2
num_validation: 2000
