# python train.py --c configs/usb/scr_plus_fsa_100.yaml
algorithm: scr_plus
dataset: fsa
num_labels: 300  # 100 a class
net: bert_base_uncased
