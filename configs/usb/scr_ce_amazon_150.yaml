# python train.py --c configs/usb/scr_ce_amazon_150.yaml
algorithm: scr_ce
dataset: amazon
num_labels: 450  # 150 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
llm: HuggingFaceTB/SmolLM2-1.7B-Instruct
num_rewrites: 1
