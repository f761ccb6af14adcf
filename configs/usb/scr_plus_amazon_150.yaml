# python train.py --c configs/usb/scr_plus_amazon_150.yaml
algorithm: scr_plus
dataset: amazon
num_labels: 450  # 150 a class
net: bert_base_uncased
