/* Fills the tables from a profile. */
#include "view/top_model.h"

#include <sys/param.h>

#include "analysis/groups.h"
#include "analysis/hottest.h"
#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "profile/grouping.h"
#include "profile/own_frames.h"

/* The profile after the user's choices of process, metric and frames, with its names. */
struct shaped_view {
    struct shaping shaping;
    struct profile *shaped;
    struct display *display;
};

static void shaped_view_free(struct shaped_view *view)
{
    display_free(view->display);
    profile_free(view->shaped);
    shaping_free(&view->shaping);
}

static bool read_profile(struct shaped_view *view, const struct top_model *model,
                         const char *process)
{
    struct error ignored;
    view->shaping.show_ids = model->show_ids;
    view->shaping.frames = model->frames;
    view->shaping.metric = *model->metric ? model->metric : NULL;
    if (model->group)
        vec_push(&view->shaping.groups, model->group);
    if (process)
        vec_push(&view->shaping.wheres, process);
    /* This fails only where no sample has the label, and then there is nothing to show. */
    if (model->profile)
        view->shaped = profile_shape(model->profile, &view->shaping, &ignored);
    if (view->shaped)
        view->display = display_new(view->shaped, &view->shaping);
    return view->display;
}

static const char *keep_name(struct top_model *model, const char *text)
{
    return interner_bytes(&model->names, interner_add_text(&model->names, text));
}

static const char *module_of(const struct profile *profile, const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL || kind_is_runtime(frame->kind))
        return language_of(frame->kind)->name;
    return text_basename(profile_string(profile, profile_module(profile, frame->module)->path));
}

/* Functions of one name share a row, as every program's `main` does. It lists all their modules. */
struct module_lists {
    struct buffer *by_name;
    size_t count;
};

static void module_lists_find(struct module_lists *lists, const struct display *display)
{
    AUTO(interner_free) struct interner modules = { 0 };
    AUTO(map_free) struct map listed = { 0 };
    lists->count = display->names.len;
    lists->by_name = alloc_zeroed(lists->count, sizeof(*lists->by_name));
    for (uint32_t id = 0; id < display->name_of_frame.len; id++) {
        const char *module = module_of(display->profile, profile_frame(display->profile, id));
        uint32_t name = display->name_of_frame.items[id];
        bool is_new;
        map_insert(&listed, (uint64_t)name << 32 | interner_add_text(&modules, module), &is_new);
        struct buffer *list = &lists->by_name[name];
        if (is_new && *module)
            buffer_printf(list, "%s%s", list->len ? ", " : "", module);
    }
}

static void module_lists_free(struct module_lists *lists)
{
    for (size_t name = 0; name < lists->count; name++)
        buffer_free(&lists->by_name[name]);
    free(lists->by_name);
}

static void add_row(struct top_model *model, struct top_table *table, const struct display *display,
                    const struct module_lists *modules, const struct hot_entry *entry)
{
    const struct name *name = display_name(display, entry->name);
    const char *module = buffer_text(&modules->by_name[entry->name]);
    const char *filter = buffer_text(&table->filter);
    if (entry->total > 0 && (strcasestr(name->text, filter) || strcasestr(module, filter)))
        vec_push(&table->rows, { keep_name(model, name->text), keep_name(model, module),
                                 entry->self, entry->total, name->role != NAME_FRAME });
}

/* Whether the stack, read from `names` towards its root, has the opened functions in order. */
static bool calls_in_turn(const struct top_model *model, const struct display *display,
                          const uint32_t *names)
{
    for (size_t i = 0; i < model->callees.len; i++)
        if (strcmp(display_name(display, *names--)->text, model->callees.items[i]) != 0)
            return false;
    return true;
}

/* In recursion a sample has several callers of one function. It counts once for each of them. */
static void add_callers(struct top_model *model, struct top_table *table, struct display *display,
                        const struct module_lists *modules)
{
    AUTO_FREE struct hot_entry *callers = alloc_zeroed(display->names.len, sizeof(*callers));
    AUTO_FREE uint32_t *counted_until = alloc_zeroed(display->names.len, sizeof(*counted_until));
    for (uint32_t sample = 0; sample < profile_sample_count(display->profile); sample++) {
        struct path path = display_path(display, sample);
        int64_t value = display_value(display, sample);
        bool found = false;
        for (size_t end = model->callees.len; end < path.len; end++) {
            if (!calls_in_turn(model, display, &path.names[end]))
                continue;
            uint32_t name = path.names[end - model->callees.len];
            callers[name].name = name;
            callers[name].self += end + 1 == path.len ? value : 0;
            callers[name].total += counted_until[name] <= sample ? value : 0;
            counted_until[name] = sample + 1;
            found = true;
        }
        table->whole += found ? value : 0;
    }
    for (size_t name = 0; name < display->names.len; name++)
        add_row(model, table, display, modules, &callers[name]);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct top_row *a = left, *b = right;
    enum top_order order = *(const enum top_order *)context;
    if (order == ORDER_MODULE && a->module != b->module)
        return strcmp(a->module, b->module);
    if ((order == ORDER_SELF || order == ORDER_MODULE) && a->self != b->self)
        return COMPARE(b->self, a->self);
    if (order != ORDER_NAME && a->total != b->total)
        return COMPARE(b->total, a->total);
    return strcmp(a->name, b->name);
}

static void arrange(struct top_table *table, enum top_order order)
{
    if (table->rows.len)
        qsort_r(table->rows.items, table->rows.len, sizeof(*table->rows.items), compare_rows,
                &order);
    table->cursor = table->chosen && table->rows.len ? MIN(table->cursor, table->rows.len - 1) : 0;
    for (size_t i = 0; table->chosen && i < table->rows.len; i++)
        if (strcmp(table->rows.items[i].name, table->chosen) == 0)
            table->cursor = i;
}

/* Such as "40 x 3.33 ms". Samples become CPU time, as a fraction of a sample says little. */
static char *spell_spans(const struct measure *measure, const struct group *group)
{
    double count = (double)group->spans.count;
    if (count <= 0)
        return alloc_string("");
    struct amount each = top_measure_is_cpu(measure)
                             ? units_duration((double)group->cpu_ns / count)
                             : measure_amount(measure, (double)group->cost / count);
    return alloc_printf("%s x %s", units_count(count).text, each.text);
}

static void add_groups(struct top_model *model, struct top_table *table,
                       const struct display *display)
{
    AUTO(groups_free) struct groups groups = { 0 };
    groups_find(&groups, display->profile, display->measure.metric, model->group);
    table->whole = groups.total;
    vec_for_each(group, &groups.rows) {
        if (!group->value)
            continue;
        AUTO_FREE char *name = alloc_printf("%s=%s", model->group, group->value);
        AUTO_FREE char *spans = spell_spans(&display->measure, group);
        if (strcasestr(name, buffer_text(&table->filter)))
            vec_push(&table->rows,
                     { keep_name(model, name), keep_name(model, spans), 0, group->cost, true });
    }
    int64_t lost_spans = display->profile->events.lost_spans;
    if (groups.counts_spans && lost_spans) {
        AUTO_FREE char *text =
            alloc_printf("Lost spans, in no count: %s", units_count((double)lost_spans).text);
        model->complaint = keep_name(model, text);
    }
    struct error err;
    if (grouping_check_occurrence(&display->shaping->groups, &display->profile, 1, &err) < 0)
        model->complaint = keep_name(model, err.message);
}

static void fill(struct top_model *model, enum top_pane pane, struct display *display)
{
    struct top_table *table = &model->tables[pane];
    if (pane == PANE_PROCESSES && model->group) {
        add_groups(model, table, display);
        return;
    }
    AUTO(module_lists_free) struct module_lists modules = { 0 };
    module_lists_find(&modules, display);
    if (pane == PANE_FUNCTIONS && model->callees.len) {
        add_callers(model, table, display, &modules);
        return;
    }
    AUTO(hottest_free) struct hottest hottest = { 0 };
    hottest_find(&hottest, display);
    table->whole = hottest.total;
    if (pane == PANE_FUNCTIONS)
        vec_for_each(entry, &hottest.functions)
            add_row(model, table, display, &modules, entry);
    else
        vec_for_each(entry, &hottest.tasks)
            add_row(model, table, display, &modules, entry);
}

static void fill_functions(struct top_model *model, const struct shaped_view *view)
{
    AUTO(profile_freep)
    struct profile *own = model->has_chosen_frames ? NULL : profile_own_frames(view->shaped);
    AUTO(display_freep) struct display *display = own ? display_new(own, &view->shaping) : NULL;
    model->hides_frames = own != NULL;
    fill(model, PANE_FUNCTIONS, display ?: view->display);
}

void top_model_refresh(struct top_model *model)
{
    interner_free(&model->names);
    model->complaint = NULL;
    model->hides_frames = false;
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        model->tables[pane].rows.len = 0;
        model->tables[pane].whole = 0;
    }
    AUTO(shaped_view_free) struct shaped_view all = { 0 };
    AUTO(shaped_view_free) struct shaped_view one = { 0 };
    if (read_profile(&all, model, NULL)) {
        fill(model, PANE_PROCESSES, all.display);
        if (!model->process || read_profile(&one, model, model->process))
            fill_functions(model, model->process ? &one : &all);
    }
    arrange(&model->tables[PANE_FUNCTIONS], model->order);
    arrange(&model->tables[PANE_PROCESSES], model->order == ORDER_NAME ? ORDER_NAME : ORDER_TOTAL);
}

void top_model_show(struct top_model *model, struct profile *profile)
{
    profile_free(model->profile);
    model->profile = profile;
    top_model_refresh(model);
}

static void choose(struct top_table *table, char *name)
{
    free(table->chosen);
    table->chosen = name;
}

static void close_callers(struct top_model *model)
{
    while (model->callees.len)
        free(model->callees.items[--model->callees.len]);
}

void top_model_free(struct top_model *model)
{
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        vec_free(&model->tables[pane].rows);
        buffer_free(&model->tables[pane].filter);
        free(model->tables[pane].chosen);
    }
    close_callers(model);
    vec_free(&model->callees);
    free(model->process);
    profile_free(model->profile);
    interner_free(&model->names);
}

/* A bit for each runtime that has frames in the profile. */
static uint64_t runtimes_in(const struct profile *profile)
{
    uint64_t kinds = 0;
    for (uint32_t id = 0; profile && id < interner_count(&profile->frames); id++) {
        uint32_t kind = profile_frame(profile, id)->kind;
        kinds |= kind < FRAME_KIND_COUNT && kind_is_runtime(kind) ? UINT64_C(1) << kind : 0;
    }
    return kinds;
}

static enum frame_choice next_frames(const struct top_model *model)
{
    if (model->frames == FRAMES_ALL)
        return FRAMES_USER;
    uint64_t kinds = runtimes_in(model->profile);
    if (!kinds && model->frames == FRAMES_USER)
        return FRAMES_RUNTIME;
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (kinds >> kind & 1 && frames_of_kind(kind) > model->frames)
            return frames_of_kind(kind);
    return FRAMES_ALL;
}

void top_model_switch_frames(struct top_model *model)
{
    model->frames = next_frames(model);
    model->has_chosen_frames = true;
    close_callers(model);
    top_model_refresh(model);
}

void top_model_switch_own(struct top_model *model)
{
    model->frames = FRAMES_ALL;
    model->has_chosen_frames = !model->has_chosen_frames;
    close_callers(model);
    top_model_refresh(model);
}

struct measure top_model_measure(const struct top_model *model)
{
    int metric = profile_find_metric(model->profile, model->metric);
    return measure_of(model->profile,
                      metric < 0 ? model->profile->default_metric : (uint32_t)metric);
}

bool top_measure_is_cpu(const struct measure *measure)
{
    return strcmp(measure->name, "samples") == 0 || strcmp(measure->name, "cpu") == 0;
}

bool top_slice_is_idle(const struct profile *slice)
{
    for (uint32_t sample = 0; sample < profile_sample_count(slice); sample++)
        for (size_t i = 0; i < slice->metrics.len; i++)
            if (profile_values(slice, sample)[i] &&
                slice->metrics.items[i].traits.over_time == OVER_TIME_ADDS_UP)
                return false;
    return !sample_counts_taken(&slice->counts);
}

void top_model_switch_metric(struct top_model *model)
{
    if (!model->profile)
        return;
    struct measure next = top_model_measure(model);
    /* CPU time comes with samples, and ranks everything as they do. */
    do
        next = measure_of(model->profile, (next.metric + 1) % model->profile->metrics.len);
    while (strcmp(next.name, "cpu") == 0 && model->profile->metrics.len > 1);
    snprintf(model->metric, sizeof(model->metric), "%s", next.name);
    top_model_refresh(model);
}

void top_model_move(struct top_model *model, long rows)
{
    struct top_table *table = &model->tables[model->focus];
    if (!table->rows.len)
        return;
    table->cursor = (size_t)MIN(MAX((long)table->cursor + rows, 0), (long)table->rows.len - 1);
    choose(table, table->cursor ? alloc_string(table->rows.items[table->cursor].name) : NULL);
}

/* The KEY=VALUE that selects the process of that row, or NULL. */
static char *condition_for(const struct top_model *model, const char *spelled)
{
    AUTO(shaped_view_free) struct shaped_view all = { 0 };
    if (!read_profile(&all, model, NULL))
        return NULL;
    const char *key = model->show_ids ? LABEL_PID : LABEL_PROCESS;
    for (uint32_t sample = 0; sample < profile_sample_count(all.shaped); sample++) {
        const struct name *head =
            display_name(all.display, *display_path(all.display, sample).names);
        const char *value =
            profile_label(all.shaped, profile_sample(all.shaped, sample)->labels, key);
        if (value && strcmp(head->text, spelled) == 0)
            return alloc_printf("%s=%s", key, value);
    }
    return NULL;
}

void top_model_open(struct top_model *model)
{
    struct top_table *table = &model->tables[model->focus];
    if (!table->rows.len)
        return;
    const struct top_row *row = &table->rows.items[table->cursor];
    if (model->focus == PANE_PROCESSES) {
        free(model->process);
        model->process = model->group ? alloc_string(row->name) : condition_for(model, row->name);
        model->focus = PANE_FUNCTIONS;
        close_callers(model);
    } else if (row->is_root) {
        return;
    } else {
        vec_push(&model->callees, alloc_string(row->name));
    }
    choose(&model->tables[PANE_FUNCTIONS], NULL);
    model->tables[PANE_FUNCTIONS].filter.len = 0;
    top_model_refresh(model);
}

void top_model_back(struct top_model *model)
{
    if (model->tables[model->focus].filter.len)
        model->tables[model->focus].filter.len = 0;
    else if (model->callees.len)
        choose(&model->tables[PANE_FUNCTIONS], model->callees.items[--model->callees.len]);
    else
        free(take_pointer(model->process));
    top_model_refresh(model);
}
