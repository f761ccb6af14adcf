# scr-usb sweep tuning/scr_plus.yaml --out runs
# SCR+ beside the other methods, and without each of its parts.
settings:
  dataset: fsa
  num_labels: 600
  num_rewrites: 1
grid:
  method:
    - {algorithm: supervised}
    - {algorithm: fixmatch, p_cutoff: 0.98}
    - {algorithm: freematch}
    - {algorithm: scr_ce}
    - {algorithm: scr_plus}
    - {algorithm: scr_plus, net: FacebookAI/roberta-base}
    - {algorithm: scr_plus, strong_aug: noise}
    - {algorithm: scr_plus, second_opinion: none}
    # Labelled-only, with SCR+'s rate, averaging and class shares
    - {algorithm: scr_plus, teacher_share: 1, strong_aug: none, rewrite_share: 0, num_train_iter: 500}
seeds: [0, 1, 2]
