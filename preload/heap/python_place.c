/* Reads the top frame, as tracemalloc does from its hooks, by the walker's table of layouts. */
#include "heap/python_place.h"

#include <string.h>

#include "linkage.h"
#include "runtime/python/abi.h"

OPTIONAL_IMPORT const char *Py_GetVersion(void);
OPTIONAL_IMPORT void *PyGILState_GetThisThreadState(void);
OPTIONAL_IMPORT void *PyThreadState_GetUnchecked(void);
OPTIONAL_IMPORT void *_PyThreadState_UncheckedGet(void); /* before 3.13 */
OPTIONAL_IMPORT extern const char _PyRuntime[];

enum {
    FREE_THREADED_OFFSET = 16, /* within _Py_DebugOffsets, with which _PyRuntime starts from 3.13 */
};

static const struct row {
    struct python_layout fixed, published, checked;
    struct {
        uint16_t frame, bytes, string, dict;
    } sizes;
} rows[] = {
#include "runtime/python/layouts.inc"
};

static struct python_layout layout; /* its `minor` is 0 if it is unknown */
static bool is_free_threaded;

static uint64_t word_at(const void *start, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)start + offset, sizeof(word));
    return word;
}

static const void *pointer_at(const void *start, size_t offset)
{
    return *(const void *const *)((const char *)start + offset);
}

/* 0 for an alpha or a beta, whose structures may still change. */
static unsigned minor_version(void)
{
    const char *text = Py_GetVersion ? Py_GetVersion() : "";
    if (strncmp(text, "3.", 2) != 0)
        return 0;
    unsigned minor = 0;
    for (text += 2; *text >= '0' && *text <= '9'; text++)
        minor = minor * 10 + (unsigned)(*text - '0');
    while (*text == '.' || (*text >= '0' && *text <= '9'))
        text++;
    return *text == 'a' || *text == 'b' ? 0 : minor;
}

void python_place_start(void)
{
    bool publishes = _PyRuntime && strncmp(_PyRuntime, "xdebugpy", 8) == 0;
    is_free_threaded = publishes && word_at(_PyRuntime, FREE_THREADED_OFFSET);
    unsigned minor = minor_version();
    for (const struct row *row = rows; row < rows + sizeof(rows) / sizeof(*rows); row++) {
        if (row->fixed.minor != minor || row->fixed.is_free_threaded != is_free_threaded ||
            (row->published.thread_frame && !publishes))
            continue;
        layout = row->fixed;
        if (row->published.thread_frame)
            layout.thread_frame = (uint16_t)word_at(_PyRuntime, row->published.thread_frame);
    }
}

bool python_is_free_threaded(void)
{
    return is_free_threaded;
}

const void *python_own_thread(void)
{
    if (PyThreadState_GetUnchecked)
        return PyThreadState_GetUnchecked();
    /* Before 3.12, this is whichever thread holds the GIL. */
    const void *holder = _PyThreadState_UncheckedGet ? _PyThreadState_UncheckedGet() : NULL;
    return holder && PyGILState_GetThisThreadState && holder == PyGILState_GetThisThreadState()
               ? holder
               : NULL;
}

uint64_t python_place_of(const void *thread)
{
    const void *frame = layout.minor ? pointer_at(thread, layout.thread_frame) : NULL;
    bool has_cframe = layout.cframe_frame != layout.cframe_previous;
    if (frame && has_cframe)
        frame = pointer_at(frame, layout.cframe_frame);
    if (!frame)
        return 0;
    /* The instruction is an address or an index, and its low half will do. */
    return word_at(frame, layout.frame_code) * 127 +
           (uint32_t)word_at(frame, layout.frame_instruction) * UINT64_C(524287);
}
