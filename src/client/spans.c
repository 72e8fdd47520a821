/* A span is held by its being open or lately ended, by its children, and by its samples. */
#include "client/spans.h"

#include <inttypes.h>

#include "abi/client.h"
#include "base/alloc.h"

enum {
    MAX_OPEN_SPANS = 100000,
    MAX_SAMPLED_SPANS = 1000000,
    MAX_HELD_SPANS = 2 * MAX_SAMPLED_SPANS, /* a sampled span also keeps its parents */
    ENDED_SPANS_KEPT = 8192,
    MAX_DEPTH = 256,
    MAX_ATTRIBUTE_BYTES = 2048,
};

struct client_span {
    struct span span;
    uint64_t id;
    struct span_table *table; /* NULL once it is no longer in one */
    struct client_span *parent, *root;
    uint32_t references, depth;
    bool is_open, is_due; /* to be logged */
    char *name;
    /* Until it is logged. Each holds keys and values, with a NUL after each. */
    struct buffer labels, attributes;
};

static void unref(struct spans *spans, struct client_span *span)
{
    while (span && --span->references == 0) {
        struct client_span *parent = span->parent;
        if (span->table)
            map_remove(&span->table->by_id, span->id);
        free(span->name);
        buffer_free(&span->labels);
        buffer_free(&span->attributes);
        free(span);
        spans->held_count--;
        span = parent;
    }
}

static void add_text(struct buffer *pairs, const char *text)
{
    buffer_add(pairs, text, strnlen(text, CLIENT_MAX_TEXT));
    buffer_add_char(pairs, '\0');
}

/* Takes a program's pairs up to an empty key. Returns how many had no room. */
static uint64_t add_program_pairs(struct buffer *pairs, struct cursor *texts, size_t max_size)
{
    uint64_t cut = 0;
    for (const char *key; *(key = cursor_string(texts));) {
        const char *value = cursor_string(texts);
        if (pairs->len > max_size) {
            cut++;
        } else if (*value) {
            target_labels_spell_key(pairs, cursor_over(key, strlen(key)));
            buffer_add_char(pairs, '\0');
            add_text(pairs, value);
        }
    }
    return cut;
}

static void add_labels(struct buffer *pairs, const struct context *own, struct cursor *texts)
{
    for (const struct context_label *label = own->labels; label < own->labels + own->label_count;
         label++) {
        add_text(pairs, label->key);
        if (label->text)
            buffer_add_text(pairs, label->text);
        else
            buffer_printf(pairs, "%" PRIu64, label->number);
        buffer_add_char(pairs, '\0');
    }
    add_program_pairs(pairs, texts, SIZE_MAX);
}

/* The context borrows the texts. Returns how many had no room. */
static uint64_t set_pairs(struct context *context, const struct buffer *pairs)
{
    uint64_t cut = 0;
    for (struct cursor in = cursor_over(pairs->items, pairs->len); in.left;) {
        const char *key = cursor_string(&in), *value = cursor_string(&in);
        for (size_t i = 0; i < context->label_count; i++)
            if (strcmp(context->labels[i].key, key) == 0)
                key = context->labels[i].key;
        context_set_text(context, key, value);
        cut += !context_find(context, key);
    }
    return cut;
}

static void set_names(struct context *context, const struct client_span *span)
{
    context_set_text(context, LABEL_SPAN, span->name);
    context_set_text(context, LABEL_ROOT_SPAN, span->root->name);
}

static void log_span(struct spans *spans, struct client_span *span)
{
    if (span->is_due) {
        struct context labels, attributes;
        labels.label_count = attributes.label_count = 0;
        set_names(&labels, span);
        set_pairs(&labels, &span->labels);
        spans->cut_attributes += set_pairs(&attributes, &span->attributes);
        event_log_add_span(&spans->tally->events, span->span, &labels, &attributes);
    }
    span->is_due = false;
    buffer_free(&span->labels);
    buffer_free(&span->attributes);
}

/* Logs ended spans in batches, and keeps the latest, which children and samples may still name. */
static void drop_oldest(struct spans *spans)
{
    if (spans->ended.len < 2 * (size_t)ENDED_SPANS_KEPT)
        return;
    size_t count = spans->ended.len - ENDED_SPANS_KEPT;
    for (size_t i = 0; i < count; i++) {
        log_span(spans, spans->ended.items[i]);
        unref(spans, spans->ended.items[i]);
    }
    vec_drop_first(&spans->ended, count);
}

static void close_span(struct spans *spans, struct client_span *span, int64_t time_ns)
{
    span->span.end_ns = time_ns;
    span->is_open = false;
    spans->open_count--;
    vec_push(&spans->ended, span);
}

static char *copy_name(const char *name)
{
    return alloc_printf("%.*s", CLIENT_MAX_TEXT, *name ? name : "[unnamed]");
}

void spans_begin(struct spans *spans, struct span_table *table, const struct span_event *event)
{
    struct client_span *parent = map_pointer(&table->by_id, event->parent_id);
    if (!event->id || spans->open_count >= MAX_OPEN_SPANS || spans->held_count >= MAX_HELD_SPANS ||
        map_find(&table->by_id, event->id)) {
        if (event->is_recorded)
            event_log_count_lost(&spans->tally->events, 1, 0);
        return;
    }
    /* A chain of tasks, each made within the span of the last, would be held for ever. */
    if (parent && parent->depth >= MAX_DEPTH)
        parent = parent->root;
    spans->next_number = spans->next_number ?: event_log_first_span_number();
    struct cursor texts = event->texts;
    struct client_span *span = alloc_one(struct client_span);
    *span = (struct client_span){
        .span = { .start_ns = event->time_ns,
                  .number = spans->next_number++,
                  .parent = parent ? parent->span.number : 0 },
        .id = event->id,
        .table = table,
        .parent = parent,
        .root = parent ? parent->root : span,
        .references = 1,
        .depth = parent ? parent->depth + 1 : 0,
        .is_open = true,
        .is_due = event->is_recorded,
        .name = copy_name(cursor_string(&texts)),
    };
    if (parent)
        parent->references++;
    add_labels(&span->labels, event->context, &texts);
    spans->cut_attributes += add_program_pairs(&span->attributes, &texts, MAX_ATTRIBUTE_BYTES);
    map_insert(&table->by_id, span->id, NULL)->pointer = span;
    spans->open_count++;
    spans->held_count++;
}

void spans_update(struct spans *spans, struct span_table *table, const struct span_event *event)
{
    struct client_span *span = map_pointer(&table->by_id, event->id);
    if (!span || !span->is_open)
        return;
    struct cursor texts = event->texts;
    const char *name = cursor_string(&texts);
    if (*name) {
        free(span->name);
        span->name = copy_name(name);
    }
    /* Skips the list of labels, which is empty in an update. */
    cursor_string(&texts);
    spans->cut_attributes += add_program_pairs(&span->attributes, &texts, MAX_ATTRIBUTE_BYTES);
}

void spans_end(struct spans *spans, struct span_table *table, const struct span_event *event)
{
    spans_update(spans, table, event);
    struct client_span *span = map_pointer(&table->by_id, event->id);
    if (span && span->is_open)
        close_span(spans, span, event->time_ns);
    drop_oldest(spans);
}

void spans_mark(struct spans *spans, struct span_table *table, const struct span_event *event)
{
    if (!event->is_recorded)
        return;
    struct cursor texts = event->texts;
    AUTO_FREE char *name = copy_name(cursor_string(&texts));
    AUTO(buffer_free) struct buffer pairs = { 0 };
    add_labels(&pairs, event->context, &texts);
    struct context labels;
    labels.label_count = 0;
    const struct client_span *span = map_pointer(&table->by_id, event->id);
    if (span)
        set_names(&labels, span);
    set_pairs(&labels, &pairs);
    event_log_add_marker(&spans->tally->events, event->time_ns, name, &labels, NULL);
}

void span_table_set_recorded(struct span_table *table)
{
    map_for_each(entry, &table->by_id) {
        struct client_span *span = entry->pointer;
        span->is_due |= span->is_open;
    }
}

void spans_cut_off(struct spans *spans, struct span_table *table, int64_t time_ns)
{
    map_for_each(entry, &table->by_id) {
        struct client_span *span = entry->pointer;
        if (!span->is_open)
            continue;
        span->span.is_unfinished = true;
        close_span(spans, span, time_ns);
    }
    drop_oldest(spans);
}

void span_table_free(struct span_table *table)
{
    map_for_each(entry, &table->by_id)
        ((struct client_span *)entry->pointer)->table = NULL;
    map_free(&table->by_id);
}

uint64_t span_table_number(const struct span_table *table, uint64_t id)
{
    const struct client_span *span = map_pointer(&table->by_id, id);
    return span ? span->span.number : 0;
}

static void set_bounded(struct spans *spans, struct context *context, const char *key,
                        const char *name)
{
    target_labels_set(&spans->tally->target_labels, context, key, cursor_over(name, strlen(name)));
}

void spans_label(struct spans *spans, const struct span_table *table, uint64_t id, const char *name,
                 struct context *context)
{
    struct client_span *span = table ? map_pointer(&table->by_id, id) : NULL;
    name = span ? span->name : *name ? name : "[unnamed]";
    set_bounded(spans, context, LABEL_SPAN, name);
    set_bounded(spans, context, LABEL_ROOT_SPAN, span ? span->root->name : name);
    /* Sampled spans, with their parents, must leave room for new ones. */
    if (!span ||
        (spans->held_count >= MAX_SAMPLED_SPANS && !map_find(&spans->sampled, span->span.number)))
        return;
    bool is_new;
    map_insert(&spans->sampled, span->span.number, &is_new)->pointer = span;
    span->references += is_new;
    context_set_number(context, LABEL_SPAN_NUMBER, span->span.number);
}

static const struct client_span *span_of(const struct spans *spans, const struct context *context)
{
    const struct context_label *label = context_find(context, LABEL_SPAN_NUMBER);
    return label ? map_pointer(&spans->sampled, label->number) : NULL;
}

void spans_rename(const struct spans *spans, struct context *context)
{
    const struct client_span *span = span_of(spans, context);
    if (span)
        set_names(context, span);
}

void spans_narrow_tally(struct spans *spans, uint64_t number)
{
    struct tally *tally = spans->tally;
    size_t width = 1 + tally->mode_values;
    AUTO(vec_release) VEC(struct tally_entry) entries = { 0 };
    AUTO(vec_release) VEC(int64_t) values = { 0 };
    for (uint32_t id = 0; id < tally_entry_count(tally); id++) {
        struct context context;
        tally_read_context(tally, tally_entry(tally, id)->context, &context);
        const struct client_span *span = span_of(spans, &context);
        while (span && span->span.number != number)
            span = span->parent;
        if (!span)
            continue;
        vec_push(&entries, *tally_entry(tally, id));
        vec_append(&values, tally_entry_values(tally, id), width);
    }
    tally_clear_counts(tally);
    for (size_t i = 0; i < entries.len; i++)
        memcpy(tally_values(tally, entries.items[i]), values.items + i * width,
               width * sizeof(*values.items));
}

void spans_flush(struct spans *spans)
{
    vec_for_each(span, &spans->ended)
        log_span(spans, *span);
}

void spans_forget_tally(struct spans *spans)
{
    map_for_each(entry, &spans->sampled)
        unref(spans, entry->pointer);
    map_free(&spans->sampled);
}

void spans_free(struct spans *spans)
{
    spans_forget_tally(spans);
    vec_for_each(span, &spans->ended)
        unref(spans, *span);
    vec_free(&spans->ended);
}
