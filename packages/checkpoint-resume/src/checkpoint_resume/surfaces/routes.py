"""The routes under `/api/checkpoint-resume/`: one for each action of the tool, and one for the page alone."""

from functools import partial

from checkpoint_resume.config import NAME
from checkpoint_resume.handover.listing import origin
from checkpoint_resume.surfaces.answers import ACTIONS, Request, answer
from dsh_recovery_core import Recovery, Route


def routes(recovery: Recovery) -> list[Route]:
    return [
        *(Route(f"/api/{NAME}/{action}", partial(answer, recovery, action), Request) for action in ACTIONS),
        Route(f"/api/{NAME}/origin", lambda request: origin(recovery, request.session_id or ""), Request),
    ]
