# python train.py --c configs/usb/supervised_fsa_100.yaml
algorithm: supervised
dataset: fsa
num_labels: 300  # 100 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
