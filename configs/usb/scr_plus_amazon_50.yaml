# python train.py --c configs/usb/scr_plus_amazon_50.yaml
algorithm: scr_plus
dataset: amazon
num_labels: 150  # 50 a class
net: bert_base_uncased
