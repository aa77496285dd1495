"""pytorch-forecasting's TFT and N-BEATS, with the sizes, rate and schedule of ours."""

import logging
import time
import warnings

import numpy as np
import torch

from benchmarks.peers.attribution import QUIET
from whenwhy import models


def _indexed(frame):
    return frame.assign(step=np.arange(len(frame)), series=0)


def trained(ours, frame, target, window, horizon):
    """The peer, its data set, and the processor time of making the batches, which is done once."""
    import lightning.pytorch as lightning
    import pytorch_forecasting as pf

    warnings.simplefilter("ignore")
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    lightning.seed_everything(0, verbose=False)
    is_tft = isinstance(ours, models.TFT)
    start = time.process_time()
    data = pf.TimeSeriesDataSet(
        _indexed(frame),
        time_idx="step",
        target=target,
        group_ids=["series"],
        max_encoder_length=window,
        max_prediction_length=horizon,
        time_varying_unknown_reals=list(frame.columns) if is_tft else [target],
        add_relative_time_idx=is_tft,
        target_normalizer=pf.EncoderNormalizer(),  # it too needs each window's level taken off
    )
    batches = list(data.to_dataloader(batch_size=min(ours.batch_size, len(data))))
    batching = time.process_time() - start

    if is_tft:
        kind, loss = pf.TemporalFusionTransformer, pf.QuantileLoss(list(ours.quantiles))
        sizes = {"hidden_size": ours.width, "attention_head_size": ours.heads}
        sizes["dropout"] = ours.dropout
    else:
        kind, loss = pf.NBeats, pf.RMSE()
        sizes = {"widths": [ours.width] * 2, "num_block_layers": [4, 4], "dropout": 0.0}
    peer = kind.from_dataset(data, **sizes, loss=loss, logging_metrics=torch.nn.ModuleList())
    adam = torch.optim.Adam(peer.parameters(), fused=True)
    cycle = torch.optim.lr_scheduler.OneCycleLR(
        adam, ours.learning_rate, ours.epochs * len(batches), pct_start=0.1, cycle_momentum=False
    )
    peer.configure_optimizers = lambda: ([adam], [{"scheduler": cycle, "interval": "step"}])
    loader = torch.utils.data.DataLoader(
        batches, batch_size=None, shuffle=True, collate_fn=lambda batch: batch
    )
    lightning.Trainer(max_epochs=ours.epochs, **QUIET).fit(peer, loader)
    return peer.eval(), data, batching


@torch.no_grad()
def forecasts(peer, data, frame):
    later = type(data).from_dataset(data, _indexed(frame), stop_randomization=True)
    loader = later.to_dataloader(train=False, batch_size=256)
    return torch.cat([peer.to_prediction(peer(x)) for x, _ in loader]).numpy()
