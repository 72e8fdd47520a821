/* Configures libevent. */
#include "serve/loop.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

/* With these, libevent's constructors cannot fail for lack of memory. */
static void *resize(void *old, size_t size)
{
    return alloc_resize(old, 1, size);
}

static void *allocate(size_t size)
{
    return resize(NULL, size);
}

/* Its warnings are about clients, who could flood the log with them. */
static void discard_warning(int severity, const char *message)
{
}

struct event_base *loop_new(struct error *err)
{
    const int priorities = 2;
    event_set_mem_functions(allocate, resize, free);
    event_set_log_callback(discard_warning);

    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                      EVENT_BASE_FLAG_PRECISE_TIMER);
    event_config_set_max_dispatch_interval(config, NULL, 1, LOOP_URGENT + 1);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base) {
        error_format(err, "cannot start the event loop; raise the limit on open files");
        return NULL;
    }
    event_base_priority_init(base, priorities);
    return base;
}

void loop_schedule(struct event *event, int64_t delay_ns)
{
    if (delay_ns < 0)
        delay_ns = 0;
    struct timeval delay = { delay_ns / NS_PER_SECOND, delay_ns % NS_PER_SECOND / NS_PER_US };
    event_add(event, &delay);
}

void loop_free_event(struct event *event)
{
    if (event)
        event_free(event);
}
