# python train.py --c configs/usb/ensemble_fsa_500.yaml
algorithm: ensemble
dataset: fsa
num_labels: 1500  # 500 a class
net: bert_base_uncased
strong_aug: back_translation
