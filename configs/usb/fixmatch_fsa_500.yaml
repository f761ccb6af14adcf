# python train.py --c configs/usb/fixmatch_fsa_500.yaml
algorithm: fixmatch
dataset: fsa
num_labels: 1500  # 500 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
p_cutoff: 0.98
strong_aug: back_translation
