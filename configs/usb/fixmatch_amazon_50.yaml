# python train.py --c configs/usb/fixmatch_amazon_50.yaml
algorithm: fixmatch
dataset: amazon
num_labels: 150  # 50 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
p_cutoff: 0.98
strong_aug: back_translation
