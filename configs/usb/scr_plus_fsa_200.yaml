# python train.py --c configs/usb/scr_plus_fsa_200.yaml
algorithm: scr_plus
dataset: fsa
num_labels: 600  # 200 a class
net: bert_base_uncased
