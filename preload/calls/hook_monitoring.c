/* From 3.12, sys.monitoring tells of each start, and stops telling for code that is not counted. */
#include "calls/edges.h"
#include "calls/hooks.h"

enum {
    /* Of the six tools, these two are reserved for no kind. */
    FIRST_TOOL = 4,
    LAST_TOOL = 3,
    EVENT_PY_START = 1,
};

static PyObject *disable;

static PyObject *on_start(PyObject *self, PyObject *const *words, ssize_t count)
{
    /* None is immortal. */
    struct frame *frame = current_frame();
    if (!count || !frame || count_code(frame_code(frame), frame, frame_previous(frame)))
        return Py_None;
    Py_IncRef(disable);
    return disable;
}

static bool succeeded(PyObject *result)
{
    PyErr_Clear();
    Py_DecRef(result);
    return result;
}

bool hook_monitoring(void)
{
    static PyMethodDef method = { "hotwalk", on_start, METH_FASTCALL };
    PyObject *module = PySys_GetObject("monitoring");
    disable = module ? PyObject_GetAttrString(module, "DISABLE") : NULL;
    AUTO_DECREF PyObject *callback = PyCFunction_NewEx(&method, NULL, NULL);
    for (int tool = FIRST_TOOL; disable && callback && tool >= LAST_TOOL; tool--)
        if (succeeded(PyObject_CallMethod(module, "use_tool_id", "is", tool, "hotwalk")))
            return succeeded(PyObject_CallMethod(module, "register_callback", "iiO", tool,
                                                 EVENT_PY_START, callback)) &&
                   succeeded(PyObject_CallMethod(module, "set_events", "ii", tool, EVENT_PY_START));
    return false;
}
