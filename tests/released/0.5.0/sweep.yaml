settings: {dataset: sample, net: sentence-transformers/all-MiniLM-L6-v2, num_labels: 30, num_validation: 30, num_train_iter: 2}
grid:
  method: [{algorithm: scr_ce, strong_aug: stored}, {algorithm: scr_plus, teacher_share: 1, second_opinion: none}]
