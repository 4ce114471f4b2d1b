"""The ASGI application: the page's files and the API's routes, behind the guard."""

import inspect
from collections.abc import Callable
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from edge_cl.model.review import LessonRefused
from edge_cl.web.api import Api
from edge_cl.web.guard import PUBLIC_PREFIX, STATIC, Guard, refusal
from firmware_bridge.errors import UserError

MOST_BODY_BYTES = 16_384


def application(api: Api, names: set[str], token: str | None) -> ASGIApp:
    """`names` and `token` are those of `Guard`."""
    routes = [
        Route("/", lambda request: FileResponse(STATIC / "index.html")),
        Mount(PUBLIC_PREFIX, StaticFiles(directory=STATIC)),
        *(_route(method, f"/api{path}", call) for method, path, call in api.routes()),
    ]
    mistakes = (UserError, OSError, HTTPException, ClientDisconnect)
    return Guard(
        Starlette(routes=routes, exception_handlers=dict.fromkeys(mistakes, _explain)), names, token
    )


def _route(method: str, path: str, call: Callable[..., Any]) -> Route:
    """The fields of the query, or of a POST's JSON, are the call's arguments."""
    fields = [
        (name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
        for name, p in inspect.signature(call).parameters.items()
    ]
    arguments = msgspec.defstruct(path, fields, forbid_unknown_fields=True)

    async def endpoint(request: Request) -> Response:
        try:
            if method == "POST":
                given = msgspec.json.decode(await request.body() or b"{}", type=arguments)
            else:
                query = {key: text for key, text in request.query_params.items() if key != "token"}
                given = msgspec.convert(query, arguments, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            problem, _, field = str(error).partition(" - at `$.")
            raise UserError(f"{field.rstrip('`') or 'request'}: {problem}.") from None
        answer = await run_in_threadpool(lambda: call(**msgspec.structs.asdict(given)))
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return Route(path, endpoint, methods=[method], max_body_size=MOST_BODY_BYTES)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, LessonRefused):
        message = f"Lesson refused, as {error.report.faults[0]}; nothing was changed."
        return JSONResponse({"error": message, "report": error.report.record()}, 409)
    if isinstance(error, HTTPException):
        return refusal(
            request, error.status_code, f"{error.detail}; docs/web.md lists the requests."
        )
    if isinstance(error, OSError):
        return refusal(
            request, 500, f"{error.strerror or error}; check the model file and free space."
        )
    return refusal(request, 400, str(error))
