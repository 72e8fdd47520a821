/* A frame of compiled code follows a hidden one that names its tier, or says why that is unknown.
 */
#include "runtime/v8/naming.h"

#include "base/alloc.h"
#include "base/reverse.h"
#include "base/units.h"
#include "runtime/unnamed.h"
#include "runtime/v8/functions.h"

enum {
    MAX_INLINING_DEPTH = 128,
    MIN_NOTED_PERCENT = 2,
    MIN_NOTED_SAMPLES = 10,
};

static const char *const tier_names[] = {
    [TIER_INTERPRETED] = "[V8 Ignition]", [TIER_BASELINE] = "[V8 Sparkplug]",
    [TIER_MAGLEV] = "[V8 Maglev]",        [TIER_TURBOFAN] = "[V8 TurboFan]",
    [TIER_REGEXP] = "[V8 RegExp]",
};

static const struct {
    enum name_lack reason;
    const char *explanation;
} lacks[LACK_COUNT] = {
    [LACK_MOVED] = { UNNAMED_CODE_REPLACED,
                     "V8 had moved or discarded their code before hotwalk read it" },
    [LACK_LATE] = { UNNAMED_READ_BUDGET,
                    "reading node's memory took more time than hotwalk allows; "
                    "lower -F, or check for memory pressure" },
    [LACK_LIMIT] = { UNNAMED_TOO_MUCH_CODE,
                     "node ran new code faster than hotwalk could keep it; lower -F" },
    [LACK_ENDED] = { UNNAMED_PROCESS_ENDED,
                     "their process ended before hotwalk had read it; have it run for longer" },
    [LACK_FORBIDDEN] = { UNNAMED_FORBIDDEN, READ_FORBIDDEN_OBJECTION },
};

static enum lack lack_of_function(const struct isolate *isolate, const struct function *function,
                                  uint32_t position)
{
    if (!function)
        return LACK_LIMIT;
    if (!function->name || !function->script->file)
        return isolate_lack(isolate, &function->progress);
    if (position == NO_POSITION || script_line_at(function->script, position))
        return LACK_NONE;
    return isolate_lack(isolate,
                        function->has_rows ? &function->script->progress : &function->progress);
}

/* In its innermost function. A place in bytecode has none until the function's table is read. */
static struct position position_of(const struct place_key *key)
{
    const struct function *function = key->function;
    if (!key->bytecode_offset || key->kind == PLACE_QUERY || !function || !function->has_rows)
        return key->code && !key->bytecode_offset ? key->position
                                                  : (struct position){ NO_POSITION };
    uint32_t first = key->isolate->program->engine.layout.bytecode_start - 1U;
    if (key->bytecode_offset < first)
        return (struct position){ function->start_position };
    return (struct position){
        positions_find(&function->bytecode_rows, key->bytecode_offset - first).offset
    };
}

enum lack place_lack(const struct place *place)
{
    const struct place_key *key = &place->key;
    if (key->isolate->program->is_listed_from_start)
        return LACK_NONE;
    if (key->kind == PLACE_QUERY)
        return place->is_foreign ? LACK_FOREIGN : isolate_lack(key->isolate, &place->progress);
    if (key->code && key->code->tier == TIER_REGEXP)
        return LACK_NONE;
    if (key->lacks_position)
        return LACK_MOVED;
    if (key->bytecode_offset && key->function && !key->function->has_rows)
        return isolate_lack(key->isolate, &key->function->progress);
    struct position position = position_of(key);
    return lack_of_function(key->isolate, key->function,
                            position.inlining ? NO_POSITION : position.offset);
}

static uint32_t add_marker(struct profile *profile, const char *name, uint32_t flags)
{
    struct frame frame = { .function = profile_add_string(profile, name), .flags = flags };
    frame.kind = flags & FRAME_INTERPRETER ? FRAME_NATIVE : FRAME_JIT;
    return profile_add_frame(profile, &frame);
}

static uint32_t add_function(struct profile *profile, const struct isolate *isolate,
                             const struct function *function, uint32_t position, uint32_t flags)
{
    struct frame frame = { .kind = FRAME_JAVASCRIPT, .flags = flags };
    if (!function || !function->name || !function->script->file) {
        enum lack lack = lack_of_function(isolate, function, NO_POSITION);
        frame.function =
            profile_add_string(profile, unnamed_spell("JavaScript", lacks[lack].reason).text);
        frame.flags |= FRAME_UNNAMED;
        return profile_add_frame(profile, &frame);
    }
    const struct script *script = function->script;
    frame.function = profile_add_string(profile, *function->name ? function->name : "(anonymous)");
    frame.file = profile_add_string(profile, script->file);
    frame.path = profile_add_string(profile, *script->path ? script->path : script->file);
    frame.line = script_line_at(script, position);
    frame.start_line = script_line_at(script, function->start_position);
    return profile_add_frame(profile, &frame);
}

/* Appends the innermost first. A table that leads nowhere gives the outermost alone. */
static void add_functions(const struct place_key *key, struct profile *profile, vec_u32 *frames)
{
    struct position position = position_of(key);
    while (position.inlining) {
        if (position.inlining > key->code->calls.len || frames->len == MAX_INLINING_DEPTH) {
            frames->len = 0;
            position.offset = NO_POSITION;
            break;
        }
        const struct inlined_call *call = &key->code->calls.items[position.inlining - 1];
        vec_push(frames, add_function(profile, key->isolate, call->function, position.offset,
                                      FRAME_INLINED));
        position = call->call;
    }
    vec_push(frames, add_function(profile, key->isolate, key->function, position.offset, 0));
}

uint32_t place_export(const struct place *place, struct profile *profile)
{
    const struct place_key *key = &place->key;
    /* Until then it had only interpreted frames, whose native ones are all still there. */
    if (key->isolate->program->is_listed_from_start)
        return 0;
    AUTO(vec_release) vec_u32 frames = { 0 };
    if (key->kind == PLACE_QUERY && !key->query.has_frame) {
        vec_push(&frames, add_marker(profile, "[jit]", FRAME_UNNAMED));
    } else if (key->code && key->code->tier == TIER_REGEXP) {
        vec_push(&frames, add_marker(profile, tier_names[TIER_REGEXP], 0));
    } else {
        add_functions(key, profile, &frames);
        if (key->code) {
            vec_push(&frames, add_marker(profile, tier_names[key->code->tier], FRAME_INTERPRETER));
        } else if (key->kind == PLACE_QUERY) {
            struct unnamed_text name = unnamed_spell("V8 code", lacks[place_lack(place)].reason);
            vec_push(&frames, add_marker(profile, name.text, FRAME_INTERPRETER | FRAME_UNNAMED));
        }
    }
    array_reverse(frames.items, frames.len);
    return profile_add_stack(profile, frames.items, frames.len);
}

void lack_add_notice(enum lack lack, uint64_t count, uint64_t total, struct profile *profile)
{
    bool is_much = count >= MIN_NOTED_SAMPLES && count * 100 >= total * MIN_NOTED_PERCENT;
    if (lack == LACK_FORBIDDEN ? !count : !is_much)
        return;
    struct amount share = units_share((double)count, (double)total);
    AUTO_FREE char *text =
        lack == LACK_FORBIDDEN
            ? alloc_printf("node's frames lack their lines and inlined functions, since %s",
                           lacks[lack].explanation)
        : lack == LACK_FOREIGN
            ? alloc_printf("%s of the stacks have generated code that is no JavaScript, such as "
                           "WebAssembly; to name it, run node with --perf-basic-prof",
                           share.text)
            : alloc_printf("%s of the stacks lack a line, an inlined function or a name of their "
                           "JavaScript: %s",
                           share.text, lacks[lack].explanation);
    profile_add_notice(profile, text);
}
