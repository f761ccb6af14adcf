# python train.py --c configs/usb/fixmatch_amazon_150.yaml
algorithm: fixmatch
dataset: amazon
num_labels: 450  # 150 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
p_cutoff: 0.98
strong_aug: back_translation
