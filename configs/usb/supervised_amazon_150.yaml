# python train.py --c configs/usb/supervised_amazon_150.yaml
algorithm: supervised
dataset: amazon
num_labels: 450  # 150 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
