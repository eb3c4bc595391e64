"""What planning asks about a model, whether its files are at hand or a server holds it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from cobeam.reasoning.chat_marks import ThinkingMarks, own_thinking_marks, sample_turn
from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import Turn, as_messages
from cobeam.scheduler.models.checkpoints import Checkpoint, ModelKind, loading, open_checkpoint
from cobeam.scheduler.models.folders import model_folder
from cobeam.scheduler.models.servers import RequestLimits, Server, connect, is_served
from cobeam.scheduler.models.servers.http import ServerError
from cobeam.storage.runs import Member, Part

TRAINED_ON = "cobeam_trained_on"  # In a trained judge's config: the keys of its questions.


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str
    context: int
    count_tokens: Callable[[str], int] | None  # None if only a worker can tell.
    # Renders turns and template variables, up to where the model replies; None without a template.
    chat: Callable[[Sequence[Turn], dict[str, object]], str | None]
    kind: ModelKind = "causal language model"
    can_score: bool = True
    labels: int = 0
    trained_on: Collection[str] = ()
    thinking_marks: ThinkingMarks | None = None  # If they are not among the known ones.
    sample_turn: str = ""

    def as_member(self, role: Part = "generator") -> Member:
        folder = model_folder(self.name)
        return Member(self.name, self.revision, role, str(folder.resolve()) if folder else None)


@contextmanager
def open_model_info(name: str, revision: str | None = None) -> Iterator[ModelInfo]:
    """Look at a model without loading its weights or running any code of its own.

    A server's `revision` is the user's label for its weights.
    """
    if revision and not is_served(name) and model_folder(name):
        raise InputError(
            f"revision is for the Hugging Face Hub and for servers; {name} is a folder"
        )
    if not is_served(name):
        yield _of_checkpoint(open_checkpoint(name, revision))
        return
    server = connect(name, RequestLimits(seconds=30))
    labelled = f"{server.revision} as {revision}" if revision else server.revision
    if not isinstance(server, Server):
        server.http.close()
        yield ModelInfo(name, labelled, server.context, None, lambda *_: None, can_score=False)
        return

    def chat(turns: Sequence[Turn], options: dict[str, object]) -> str | None:
        try:
            return server.http.submit(server.chat(as_messages(turns), options)).result()
        except ServerError:  # So a server says that its model has no chat template.
            return None

    def count_tokens(text: str) -> int:
        return len(server.http.submit(server.encode(text)).result())

    with closing(server.http):
        yield ModelInfo(
            name,
            labelled,
            server.context,
            count_tokens,
            chat,
            can_score=server.can_score,
            thinking_marks=own_thinking_marks(server.sample_turn),
            sample_turn=server.sample_turn,
        )


def _of_checkpoint(checkpoint: Checkpoint) -> ModelInfo:
    name, tokenizer = checkpoint.name, checkpoint.tokenizer

    def chat(turns: Sequence[Turn], options: dict[str, object]) -> str | None:
        if tokenizer is None:
            raise InputError(
                f"the chat template of {name} takes its own code, which only a worker runs; "
                "add --set chat=false, or use it through a server"
            )
        if not tokenizer.chat_template:
            return None
        with loading(name):
            layout = {"tokenize": False, "add_generation_prompt": True, **options}
            return str(tokenizer.apply_chat_template(as_messages(turns), **layout))

    def count_tokens(text: str) -> int:
        return len(tokenizer.encode(text, verbose=False))

    return ModelInfo(
        name,
        checkpoint.revision,
        checkpoint.context,
        None if tokenizer is None else count_tokens,
        chat,
        checkpoint.kind,
        labels=checkpoint.config.num_labels,
        trained_on=set(getattr(checkpoint.config, TRAINED_ON, ())),
        thinking_marks=own_thinking_marks(
            sample_turn(tokenizer), getattr(tokenizer, "response_template", None)
        ),
        sample_turn=sample_turn(tokenizer),
    )
