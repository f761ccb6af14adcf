# scr-usb sweep tuning/scr_plus.yaml --out runs
# SCR+ beside the other methods, and with each part changed.
settings:
  dataset: fsa
  num_labels: 600
  num_rewrites: 1
  num_train_iter: 450
  num_warmup_iter: 30
  lr: 4e-5
grid:
  method:
    # Labelled-only, with SCR+'s averaging and class shares, at two rates
    - {algorithm: scr_plus, teacher_share: 1}
    - {algorithm: scr_plus, teacher_share: 1, lr: 2e-5, num_train_iter: 500, average_last: 0.6}
    - {algorithm: fixmatch, strong_aug: ce, num_eval_iter: 50, p_cutoff: 0.98}
    - {algorithm: freematch, strong_aug: ce, num_eval_iter: 50, use_quantile: true}
    - {algorithm: scr_ce, num_eval_iter: 50}
    - {algorithm: scr_plus}
    - {algorithm: scr_plus, second_opinion: none, teacher_share: 0.667}
    - {algorithm: scr_plus, hint_loss_ratio: 0}
    - {algorithm: scr_plus, hint_loss_ratio: 0, strong_aug: noise}
    - {algorithm: scr_plus, hint_loss_ratio: 0, strong_aug: ce}
    - {algorithm: scr_plus, net: FacebookAI/roberta-base}
seeds: [0, 1, 2]
