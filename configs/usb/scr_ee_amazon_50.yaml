# python train.py --c configs/usb/scr_ee_amazon_50.yaml
algorithm: scr_ee
dataset: amazon
num_labels: 150  # 50 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
llm: HuggingFaceTB/SmolLM2-1.7B-Instruct
num_rewrites: 1
