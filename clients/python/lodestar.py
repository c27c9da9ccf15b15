"""A client for `lodestar serve --stdio`. It needs Python 3.9 or later and nothing else, so copy it into your project.

    with Lodestar() as lodestar:
        session = lodestar.session("conversation-1")
        session.prompt("Mail the launch date to ada@example.com")

        @session.tool(level="L4", targets=["to"])
        def send_email(to: str, body: str) -> str: ...

Every decision is made by the server. Tools may be called from several threads or tasks at once.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import itertools
import json
import subprocess
import threading
import uuid
from concurrent.futures import Future
from typing import Any, Callable, Iterator, Sequence, TypeVar, cast

__all__ = ["Lodestar", "LodestarError", "Refused", "Session"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_inside_tool = contextvars.ContextVar("inside_tool", default=False)


class LodestarError(Exception):
    """The server could not do what was asked. `code` is the JSON-RPC error code, or None if the server has exited."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Refused(Exception):
    """A call did not run. The message is safe to show the model, and `request` is what a person can still grant."""

    def __init__(self, message: str, refusal: str = "", request: str | None = None) -> None:
        super().__init__(message)
        self.refusal = refusal
        self.request = request


class Lodestar:
    """Starts the server. `flags` are those of `lodestar serve`, and `popen` goes to `subprocess.Popen`, such as `cwd`."""

    def __init__(self, *flags: str, command: Sequence[str] = ("lodestar",), **popen: Any) -> None:
        arguments = [*command, "serve", "--stdio", *flags]
        self._process: Any = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen)
        self._ids = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._exited = False
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def session(self, id: str | None = None, *, assume_untrusted: bool = False) -> Session:
        """Set `assume_untrusted` if the model reads anything that did not come from a governed tool."""
        return Session(self, str(uuid.uuid4()) if id is None else id, assume_untrusted)

    def request(self, method: str, **params: Any) -> Any:
        """Sends one request of the protocol, and returns its result."""
        return self._send(method, params).result()

    def close(self) -> None:
        with self._writing, contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.wait()
        self._reader.join()

    def __enter__(self) -> Lodestar:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, params: dict[str, Any]) -> Future[Any]:
        response: Future[Any] = Future()
        # A request that has been sent cannot be taken back.
        response.set_running_or_notify_cancel()
        with self._writing:
            id = next(self._ids)
            line = json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}, allow_nan=False)
            if self._exited or self._process.stdin.closed:
                raise _exited()
            self._waiting[id] = response
            # If the server has exited, the reader fails the request.
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(line.encode() + b"\n")
                self._process.stdin.flush()
        return response

    def _read(self) -> None:
        try:
            with self._process.stdout as lines:
                for message in map(json.loads, lines):
                    response = self._waiting.pop(message["id"])
                    if "error" in message:
                        response.set_exception(LodestarError(message["error"]["message"], message["error"]["code"]))
                    else:
                        response.set_result(message["result"])
        finally:
            with self._writing:
                self._exited = True
                for response in self._waiting.values():
                    response.set_exception(_exited())


class Session:
    """One conversation of one agent. What its user says vouches only for its own calls."""

    def __init__(self, lodestar: Lodestar, id: str, assume_untrusted: bool) -> None:
        self.id = id
        self._lodestar = lodestar
        self._assume_untrusted = assume_untrusted

    def prompt(self, text: str) -> None:
        """Records the user's own words, which vouch for the targets that they name. Never pass it a tool's output."""
        # The prompt of an agent that a tool runs is a model's words.
        if not _inside_tool.get():
            self._lodestar.request("prompt", session=self.id, text=text)

    def tool(self, *, wait_ms: float = 0, **declared: Any) -> Callable[[_Function], _Function]:
        """Governs a function, plain or async. It takes the keys of the protocol's `tool`, such as `level` and `targets`."""

        def decorate(function: _Function) -> _Function:
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise TypeError(f"{function.__name__} is a generator, so its result could not be recorded")
            tool = {"name": function.__name__, **declared}
            fixed = {"session": self.id, "tool": tool, "wait_ms": wait_ms, "assume_untrusted": self._assume_untrusted}

            def admit(args: Any, kwargs: Any) -> Future[Any]:
                return self._lodestar._send("admit", {**fixed, "arguments": _arguments(function, args, kwargs)})

            @functools.wraps(function)
            def governed(*args: Any, **kwargs: Any) -> Any:
                with self._running(admit(args, kwargs).result()) as conclude:
                    output = function(*args, **kwargs)
                    conclude(output).result()
                    return output

            @functools.wraps(function)
            async def governed_async(*args: Any, **kwargs: Any) -> Any:
                verdict = admit(args, kwargs)
                try:
                    await asyncio.wrap_future(verdict)
                except asyncio.CancelledError:
                    threading.Thread(target=self._abandon, args=[verdict], daemon=True).start()
                    raise
                with self._running(verdict.result()) as conclude:
                    output = await function(*args, **kwargs)
                    await asyncio.wrap_future(conclude(output))
                    return output

            return cast(_Function, governed_async if inspect.iscoroutinefunction(function) else governed)

        return decorate

    @contextlib.contextmanager
    def _running(self, verdict: dict[str, Any]) -> Iterator[Callable[[Any], Future[Any]]]:
        """Raises `Refused`, or gives a function that reports the tool's result. An exception is reported for it."""
        if verdict["admitted"] is not True:
            raise Refused(verdict["message"], verdict["refusal"], verdict.get("request"))

        def conclude(output: Any, outcome: str = "success") -> Future[Any]:
            params = {"action": verdict["action"], "outcome": outcome, "output": _recordable(output)}
            return self._lodestar._send("conclude", params)

        token = _inside_tool.set(True)
        try:
            yield conclude
        except BaseException as error:
            # After an interrupt, or a result that the server could not take, the effect may well have happened.
            failed = isinstance(error, Exception) and not isinstance(error, LodestarError)
            try:
                conclude(f"{type(error).__name__}: {error}", "failure" if failed else "unknown").result()
            except LodestarError:
                # The model must not read a tool's error that is not in the record.
                if failed:
                    raise
            raise
        finally:
            _inside_tool.reset(token)

    def _abandon(self, verdict: Future[Any]) -> None:
        """Concludes a call whose task was cancelled before the verdict came, so that it does not stay open."""
        with contextlib.suppress(LodestarError):
            if verdict.result()["admitted"]:
                action = verdict.result()["action"]
                self._lodestar.request("conclude", action=action, outcome="failure", output="cancelled before it ran")


def _exited() -> LodestarError:
    return LodestarError("lodestar serve is not running. If it failed, its standard error says why.")


def _arguments(function: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    """All that the function will get, by name and with its defaults."""
    signature = inspect.signature(function)
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        more = value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        if named.keys() & more.keys():
            raise TypeError(f"{function.__name__} got two arguments with one name")
        named.update(more)
    return named


def _recordable(output: Any) -> Any:
    """A result as JSON. An object is recorded by its attributes, and anything else as its text."""
    try:
        return json.loads(json.dumps(output, default=lambda it: getattr(it, "__dict__", str(it))), parse_constant=str)
    except (TypeError, ValueError):
        return str(output)
