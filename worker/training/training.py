"""Fine-tunes a pair classifier as DeepPrune's judge was: focal loss, minority oversampled."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)
from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from cobeam.reasoning.errors import InputError
from cobeam.scheduler.models.checkpoints import loading
from cobeam.scheduler.models.info import TRAINED_ON
from cobeam.worker.engine.devices import resolve_device
from cobeam.worker.models.hub_kernels import BUILT_IN_KERNELS, needed_kernels
from cobeam.worker.models.judge import Classifier
from cobeam.worker.options import TrainingOptions
from cobeam.worker.training.examples import Example

_BATCHES_SORTED_TOGETHER = 20


def train(
    examples: Sequence[Example],
    options: TrainingOptions,
    folder: Path,
    report: Callable[[int, int], None],
) -> None:
    """Save the judge in `folder`. `report` is given the steps done and the steps in all."""
    random = Random(options.seed)
    epochs = [oversample(examples, random) for _ in range(options.epochs)]
    batches = [batch for epoch in epochs for batch in _batches(epoch, options.batch_size, random)]
    torch.manual_seed(options.seed)
    classifier = _untrained(options)
    model = classifier.model.train()
    optimiser = torch.optim.AdamW(model.parameters(), options.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))

    for step, batch in enumerate(batches, 1):
        # Sameness has no order, so each pair is shown either way round.
        pairs = [e.pair if random.random() < 0.5 else (e.pair[1], e.pair[0]) for e in batch]
        labels = torch.tensor([example.same for example in batch], device=model.device)
        logits = model(**classifier.encode(pairs)).logits
        focal_loss(logits, labels, options.focal_gamma, options.focal_alpha).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        report(step, len(batches))

    seen = {*getattr(model.config, TRAINED_ON, ()), *(example.question for example in examples)}
    setattr(model.config, TRAINED_ON, sorted(seen))
    classifier.tokenizer.model_max_length = classifier.context
    model.save_pretrained(folder)
    classifier.tokenizer.save_pretrained(folder)


def focal_loss(logits: Tensor, same: Tensor, gamma: float, alpha: float) -> Tensor:
    """Compute a cross-entropy that fades for easy pairs. `alpha` weighs the class "same"."""
    log_prob = logits.float().log_softmax(-1).gather(1, same.long()[:, None])[:, 0]
    weight = torch.where(same, alpha, 1 - alpha) * (-log_prob.expm1()).clamp_min(1e-12) ** gamma
    return -(weight * log_prob).mean()


def oversample(examples: Sequence[Example], random: Random) -> list[Example]:
    """Shuffle the examples, with the rarer class repeated until the two are even."""
    rare, common = sorted(([e for e in examples if e.same == s] for s in (True, False)), key=len)
    if not rare:
        raise InputError(
            f"training needs pairs that agree and pairs that differ; of {len(examples)} pairs "
            f"outside the holdout, {sum(example.same for example in examples)} agree"
        )
    times, rest = divmod(len(common), len(rare))
    balanced = common + rare * times + random.sample(rare, rest)
    return random.sample(balanced, len(balanced))


def _batches(examples: list[Example], size: int, random: Random) -> list[list[Example]]:
    """Batch pairs of like length together, which saves padding."""
    batches = []
    for start in range(0, len(examples), size * _BATCHES_SORTED_TOGETHER):
        pool = examples[start : start + size * _BATCHES_SORTED_TOGETHER]
        pool.sort(key=lambda example: sum(map(len, example.pair)))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return random.sample(batches, len(batches))


def _untrained(options: TrainingOptions) -> Classifier:
    device = resolve_device(options.device)
    set_verbosity_error()  # It would warn that the new head is untrained.
    disable_progress_bar()  # Training has a bar of its own.
    with loading(options.base):
        tokenizer = AutoTokenizer.from_pretrained(options.base, trust_remote_code=False)
        config = AutoConfig.from_pretrained(options.base, trust_remote_code=False)
        with needed_kernels(config, trusted=False):
            model = AutoModelForSequenceClassification.from_pretrained(
                options.base,
                id2label={0: "different", 1: "same"},
                label2id={"different": 0, "same": 1},
                ignore_mismatched_sizes=True,
                dtype="float32",
                device_map=device,
                trust_remote_code=False,
                **BUILT_IN_KERNELS,
            )
    if tokenizer.pad_token is None:
        raise InputError(f"{options.base} has no padding token; use an encoder such as BERT")
    context = getattr(model.config, "max_position_embeddings", options.max_tokens)
    return Classifier(options.base, model, tokenizer, min(context, options.max_tokens))
