/* Reads the parameters of /flame, and writes them again with fixed times. */
#include "serve/page_request.h"

#include <event2/http.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/number.h"
#include "profile/moment.h"

enum {
    DEFAULT_MINUTES = 15,
    MAX_MINUTES = 366 * 24 * 60,
};

#define FIELD(member) offsetof(struct page_request, member)

static const struct parameter {
    const char *name;
    size_t offset;
    bool is_time, is_repeatable;
} parameters[] = {
    { "minutes", FIELD(minutes), .is_time = true },
    { "from", FIELD(range.from), .is_time = true },
    { "to", FIELD(range.to), .is_time = true },
    { "base-from", FIELD(base.from), .is_time = true },
    { "base-to", FIELD(base.to), .is_time = true },
    { "metric", FIELD(shaping.metric) },
    { "format", FIELD(format) },
    { "filter", FIELD(shaping.filters), .is_repeatable = true },
    { "exclude", FIELD(shaping.excludes), .is_repeatable = true },
    { "where", FIELD(shaping.wheres), .is_repeatable = true },
    { "group-by", FIELD(shaping.groups), .is_repeatable = true },
};

static const char *keep_text(struct page_request *request, const char *text)
{
    return interner_bytes(&request->texts, interner_add_text(&request->texts, text));
}

static int take_parameter(void *context, const char *name, const char *value, struct error *err)
{
    struct page_request *request = context;
    AUTO(buffer_free) struct buffer names = { 0 };
    for (const struct parameter *each = parameters; each < parameters + ARRAY_LEN(parameters);
         each++) {
        buffer_printf(&names, "%s%s", names.len ? ", " : "", each->name);
        if (strcmp(name, each->name) != 0)
            continue;
        void *field = (char *)request + each->offset;
        if (each->is_repeatable)
            vec_push((vec_text *)field, keep_text(request, value));
        else
            *(const char **)field = keep_text(request, value);
        AUTO_FREE char *encoded = evhttp_uriencode(value, -1, false);
        if (!each->is_time && encoded)
            buffer_printf(&request->other_parameters, "&%s=%s", name, encoded);
        return 0;
    }
    return error_set(err, "'%.40s' is not a parameter; use one of %s", name, buffer_text(&names));
}

int page_request_read(struct page_request *request, const struct exchange *exchange,
                      const vec_text *groups, struct error *err)
{
    request->format = "html";
    request->is_from_browser = exchange_is_from_browser(exchange);
    if (exchange_visit_parameters(exchange, take_parameter, request, err) < 0)
        return -1;
    if (!request->shaping.groups.len)
        vec_append(&request->shaping.groups, groups->items, groups->len);
    if (request->range.from || request->range.to)
        return request->minutes
                   ? error_set(err, "minutes sets a range of its own; leave out from and to")
                   : 0;
    uint64_t minutes = DEFAULT_MINUTES;
    if (request->minutes && number_parse_whole(request->minutes, 1, MAX_MINUTES, &minutes, err) < 0)
        return error_prefix(err, "minutes");
    AUTO_FREE char *from = alloc_printf("%dm ago", (int)minutes);
    request->range.from = keep_text(request, from);
    return 0;
}

void page_request_free(struct page_request *request)
{
    shaping_free(&request->shaping);
    buffer_free(&request->other_parameters);
    interner_free(&request->texts);
}

static bool slides(struct range_text range)
{
    return !range.from || !range.to || !moment_is_fixed(range.from) || !moment_is_fixed(range.to);
}

bool page_request_slides(const struct page_request *request)
{
    return slides(request->range) || (page_request_compares(request) && slides(request->base));
}

static void add_time(struct buffer *out, const char *name, int64_t unix_ns)
{
    char clock[40];
    struct tm calendar;
    time_t seconds = unix_ns / NS_PER_SECOND;
    strftime(clock, sizeof(clock), "%FT%T", gmtime_r(&seconds, &calendar));
    buffer_printf(out, "%s=%s.%03dZ", name, clock, (int)(unix_ns % NS_PER_SECOND / NS_PER_MS));
}

void page_request_spell_fixed(const struct page_request *request, struct stretch range,
                              struct stretch base, struct buffer *out)
{
    add_time(out, "?from", range.from_ns);
    add_time(out, "&to", range.to_ns);
    if (page_request_compares(request)) {
        add_time(out, "&base-from", base.from_ns);
        add_time(out, "&base-to", base.to_ns);
    }
    buffer_add(out, request->other_parameters.items, request->other_parameters.len);
}
