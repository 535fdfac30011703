"""FlashAttention's two kernels in plain torch, so that transformers' own path to them runs on a CPU."""

import importlib.util

import torch
from transformers import modeling_flash_attention_utils as flash


def flash_attn_func(
    q, k, v, dropout_p=0.0, softmax_scale=None, causal=False, window_size=(-1, -1), softcap=0.0
):
    """Shapes are batch, token, head, channel."""
    k, v = (each.repeat_interleave(q.shape[2] // each.shape[2], 2) for each in (k, v))
    scores = torch.einsum("bqhc,bkhc->bhqk", q, k) * (softmax_scale or q.shape[-1] ** -0.5)
    if softcap:
        scores = softcap * (scores / softcap).tanh()
    ahead = torch.arange(k.shape[1])[None] - torch.arange(q.shape[1])[:, None]
    left, right = (k.shape[1] if side < 0 else side for side in window_size)
    hidden = (ahead < -left) | (ahead > (0 if causal else right))
    return torch.einsum("bhqk,bkhc->bqhc", scores.masked_fill(hidden, -torch.inf).softmax(-1), v)


def flash_attn_varlen_func(
    q,
    k,
    v,
    cu_seqlens_q,
    cu_seqlens_k,
    max_seqlen_q,
    max_seqlen_k,
    dropout_p=0.0,
    softmax_scale=None,
    causal=False,
    window_size=(-1, -1),
    softcap=0.0,
):
    assert cu_seqlens_q.dtype == cu_seqlens_k.dtype == torch.int32
    assert cu_seqlens_q[-1] == len(q) and cu_seqlens_q.diff().max() <= min(max_seqlen_q, max_seqlen_k)
    rows = zip(
        q.split(cu_seqlens_q.diff().tolist()),
        *(each.split(cu_seqlens_k.diff().tolist()) for each in (k, v)),
        strict=True,
    )
    return torch.cat(
        [
            flash_attn_func(
                *(each[None] for each in row), dropout_p, softmax_scale, causal, window_size, softcap
            )[0]
            for row in rows
        ]
    )


def use_flash_attention(model, monkeypatch):
    """Returns the model, on the real kernels if there are a GPU and flash-attn."""
    if torch.cuda.is_available() and importlib.util.find_spec("flash_attn"):
        model.to("cuda", torch.float16).set_attn_implementation("flash_attention_2")
        return model
    kernels = flash_attn_func, flash_attn_varlen_func, None, flash._pad_input, flash._unpad_input
    monkeypatch.setattr(flash, "_lazy_imports", lambda *_, **__: kernels)
    monkeypatch.setattr(flash, "_loaded_implementation", None)
    model.config._attn_implementation = "flash_attention_2"
    return model
