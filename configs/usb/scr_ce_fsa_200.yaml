# python train.py --c configs/usb/scr_ce_fsa_200.yaml
algorithm: scr_ce
dataset: fsa
num_labels: 600  # 200 a class
net: bert_base_uncased
preset: tuned  # `--preset paper` has the paper's own settings
llm: HuggingFaceTB/SmolLM2-1.7B-Instruct
num_rewrites: 1
