# python train.py --c configs/usb/scr_ee_fsa_500.yaml
algorithm: scr_ee
dataset: fsa
num_labels: 1500  # 500 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
llm: HuggingFaceTB/SmolLM2-1.7B-Instruct
num_rewrites: 1
