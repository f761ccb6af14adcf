# python train.py --c configs/usb/ensemble_fsa_200.yaml
algorithm: ensemble
dataset: fsa
num_labels: 600  # 200 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
strong_aug: back_translation
