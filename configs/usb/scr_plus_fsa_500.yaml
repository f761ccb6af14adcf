# python train.py --c configs/usb/scr_plus_fsa_500.yaml
algorithm: scr_plus
dataset: fsa
num_labels: 1500  # 500 a class
net: bert_base_uncased
