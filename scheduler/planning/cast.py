"""Plans the models that a run has beside its writers, such as a judge or a grader."""

import logging
from collections.abc import Collection, Sequence

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.grading import GRADER_CHAT, GRADER_PLACEHOLDERS, GradingSettings
from cobeam.reasoning.prompts import load_template
from cobeam.reasoning.settings import Settings
from cobeam.reasoning.verifier import is_verifier
from cobeam.scheduler.planning import roles
from cobeam.scheduler.planning.catalogue import Catalogue
from cobeam.scheduler.planning.prompts import message_prompt
from cobeam.storage.problems import Problem
from cobeam.storage.prompts import MESSAGE
from cobeam.storage.runs import Member

log = logging.getLogger(__name__)


def plan_roles(
    settings: Settings,
    problems: Sequence[Problem],
    catalogue: Catalogue,
    models: Sequence[str] = (),
) -> tuple[list[Member], dict[str, str]]:
    """Check the models in other roles, and load every prompt but the main one."""
    templates = {
        key: load_template(getattr(settings, key), placeholders)
        for key, placeholders in settings.templates.items()
    }

    def revision_of(name: str) -> list[str]:
        own = settings.of_model(models.index(name) + 1 if name in models else None)
        return [own.revision] if own.revision else []

    members = []
    for role, name in settings.roles.items():
        if is_verifier(name):
            raise InputError(f"{name} is a verifier, which serves only best-of-n and auto")
        model = catalogue.model_info(name, *revision_of(name))
        templates |= roles.role_prompts(model, role, settings)
        members.append(model.as_member(role))
        warn_if_seen("judge", model.trained_on, problems)
    graders, own = plan_grader(
        settings.grading, problems, catalogue, *revision_of(settings.grading.grader)
    )
    return [*members, *graders], templates | own


def warn_if_seen(role: str, trained_on: Collection[str], problems: Sequence[Problem]) -> None:
    if trained_on and (seen := len(problems) - len(roles.unseen_by(trained_on, problems))):
        log.warning(
            "the %s was trained on %d of these problems; --unseen-by skips them", role, seen
        )


def plan_grader(
    grading: GradingSettings, problems: Sequence[Problem], catalogue: Catalogue, *revision: str
) -> tuple[list[Member], dict[str, str]]:
    """Check the model that grades, if there is one, and load its prompts."""
    if not grading.grader:
        return [], {}
    if problems and not any(problem.kind == "text" and problem.gold for problem in problems):
        cause = "a grader is for gold answers in free text, and no problem has one"
        raise InputError(f"{cause}; --kind text takes them all as such")
    templates = {"grader_prompt": load_template(grading.grader_prompt, GRADER_PLACEHOLDERS)}
    roles.check_kind(
        model := catalogue.model_info(grading.grader, *revision), "causal language model"
    )
    if chat := message_prompt(model).get(MESSAGE):
        templates[GRADER_CHAT] = chat.template
    return [model.as_member("grader")], templates
