# scr-usb sweep tuning/table4.yaml --out runs
# The SCR paper's Table 4: the loss in the consistency term.
settings:
  protocol: paper
  preset: tuned
  num_rewrites: 1
  dataset: fsa
  num_labels: 600
grid:
  method:
    - {algorithm: supervised}
    - {algorithm: scr_ce, consistency_loss: ce}
    - {algorithm: scr_ce, consistency_loss: focal}
    - {algorithm: scr_ce, consistency_loss: asymmetric}
seeds: [0, 1, 2]
