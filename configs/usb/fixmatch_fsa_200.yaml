# python train.py --c configs/usb/fixmatch_fsa_200.yaml
algorithm: fixmatch
dataset: fsa
num_labels: 600  # 200 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
p_cutoff: 0.98
strong_aug: back_translation
