"""The SCR paper's loss for three classes, as a plain loop on transformers alone."""

import math

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer


def train(net, batches, steps, lr, threshold, seed):
    """`batches` gives labelled texts, their classes, weak views and strong views."""
    torch.manual_seed(seed)
    model = AutoModelForSequenceClassification.from_pretrained(net, num_labels=3).train()
    tokenizer = AutoTokenizer.from_pretrained(net)
    groups = [
        {"params": [w for w in model.parameters() if w.ndim > 1], "weight_decay": 0.01},
        {"params": [w for w in model.parameters() if w.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: math.cos(7 / 16 * math.pi * step / steps)
    )

    def logits(texts):
        return model(**tokenizer(texts, padding=True, return_tensors="pt")).logits

    losses = []
    for labelled, classes, weak, strong in map(batches, range(steps)):
        loss = cross_entropy(logits(labelled), torch.tensor(classes))  # Eq. 8
        with torch.no_grad():
            chances = logits(weak).softmax(dim=-1)
        for p, z in zip(chances, logits(strong), strict=True):
            top, _, bottom = p.argsort(descending=True)  # Eq. 3
            if p[top] >= threshold:  # Eq. 4
                loss = loss + cross_entropy(z, top) / len(weak)
            elif p[top] / (p[top] + p[bottom]) > threshold:  # Eq. 5 and 6
                loss = loss + cross_entropy(z[[top, bottom],], torch.tensor(0)) / len(weak)
        loss.backward()  # Eq. 7
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
    return model, losses
