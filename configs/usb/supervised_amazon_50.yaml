# python train.py --c configs/usb/supervised_amazon_50.yaml
algorithm: supervised
dataset: amazon
num_labels: 150  # 50 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
