"""The same three routes for WSGI and for ASGI. Each framework is imported only if it is used."""

import time

import hotwalk


def in_chunk():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        pass
    return b"x"


def in_view(name):
    in_chunk()
    return name


def chunks():
    yield in_chunk()
    yield in_chunk()


def for_wsgi():
    import flask

    app = flask.Flask(__name__)
    app.add_url_rule("/users/<name>", "user", in_view)
    app.add_url_rule("/stream", "stream", lambda: flask.Response(chunks()))
    app.add_url_rule("/fail", "fail", lambda: 1 / 0)
    app.config["PROPAGATE_EXCEPTIONS"] = True
    return hotwalk.wsgi(app)


def for_asgi():
    import fastapi

    app = fastapi.FastAPI()
    app.get("/users/{name}")(lambda name: fastapi.Response(in_view(name)))
    app.get("/stream")(lambda: fastapi.responses.StreamingResponse(chunks()))
    app.get("/fail")(lambda: 1 / 0)
    return hotwalk.asgi(app)
