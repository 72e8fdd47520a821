/* Spans are headers, and markers calls of a function with one argument. */
#include "formats/blackfire_events.h"

#include <inttypes.h>

#include "profile/spans.h"

/* Percent-encodes what is special in a query, in a header or in an edge. */
static void add_argument(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text >= 0x80 || strchr("%&=+/>@?#", *text))
            buffer_printf(out, "%%%02X", (unsigned char)*text);
        else
            buffer_add_char(out, *text);
    }
}

void blackfire_add_spans(const struct profile *profile, struct buffer *out)
{
    vec_for_each(span, &profile->events.spans) {
        buffer_printf(out,
                      "span-%" PRIu64 ": start_time_unix_nano=%" PRId64
                      "&end_time_unix_nano=%" PRId64 "&name=",
                      span->number, value_add(profile->start_unix_ns, span->start_ns),
                      value_add(profile->start_unix_ns, span->end_ns));
        /* The probe writes a span's name as it is, so only what would end it is encoded. */
        for (const char *c = span_name(profile, span); *c; c++) {
            if (*c == '/' && c[1] != '/')
                buffer_add_char(out, *c);
            else
                add_argument(out, (char[]){ *c, '\0' });
        }
        buffer_add_char(out, '\n');
    }
}

void blackfire_add_marker_edge(const struct profile *profile, const struct marker *marker,
                               struct buffer *out)
{
    buffer_add_text(out, "main()==>blackfire.probe.add_marker?1=");
    add_argument(out, profile_string(profile, marker->name));
    buffer_add_text(out, "//");
}
