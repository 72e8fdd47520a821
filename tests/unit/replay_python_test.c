/* A real interpreter's native stack through the pipeline, with a scripted walk of its frames. */
#include "../replay/replay.h"

#include "runtime/python/interpreter.h"

enum {
    MODULE_KEY = 11,
    FUNCTION_KEY,
    THREAD_KEY,
    UNSENT_KEY,
    MINOR = 11,
};

struct scene {
    struct capture python;
    struct replay *replay;
    uint64_t anchor; /* an address within the frame of its one eval loop */
};

static void send_with_header(struct replay *replay, uint32_t type, uint64_t time_ns,
                             const void *fixed, size_t fixed_size, const void *rest,
                             size_t rest_size)
{
    AUTO(buffer_free) struct buffer record = { 0 };
    struct record_header header = { type, .time_ns = time_ns };
    buffer_add(&record, &header, sizeof(header));
    buffer_add(&record, fixed, fixed_size);
    buffer_add(&record, rest, rest_size);
    replay_send(replay, record.items, record.len);
}

static void send_piece(struct replay *replay, uint64_t time_ns, struct python_piece piece,
                       enum python_piece_kind kind, const char *bytes)
{
    piece.kind = kind;
    piece.char_size = 1;
    piece.minor = MINOR;
    send_with_header(replay, RECORD_PYTHON_PIECE, time_ns, &piece, sizeof(piece), bytes,
                     strlen(bytes));
}

/* Its first instruction is one line below its first line, and its second three. */
static void send_code(struct replay *replay, uint64_t time_ns, uint64_t key, const char *name,
                      int32_t first_line)
{
    struct python_piece piece = { key, .lines_size = 6, .first_line = first_line };
    send_piece(replay, time_ns, piece, PYTHON_PIECE_NAME, name);
    send_piece(replay, time_ns, piece, PYTHON_PIECE_PATH, "/srv/shop.py");
    send_piece(replay, time_ns, piece, PYTHON_PIECE_LINES, "\xd8\x04\x08");
    piece.offset = 3;
    send_piece(replay, time_ns, piece, PYTHON_PIECE_LINES, "\xe0\x04\x08");
}

/* In two parts: the function, then its caller with that key. */
static void send_walk(const struct scene *scene, uint64_t time_ns, uint64_t caller_key,
                      uint64_t thread_key)
{
    const struct python_step steps[] = { { FUNCTION_KEY, 2, PYTHON_STEP_FRAME },
                                         { caller_key, 0, PYTHON_STEP_FRAME },
                                         { scene->anchor, 0, PYTHON_STEP_ANCHOR } };
    struct python_part first = { .step_count = 1, .minor = MINOR, .end = PYTHON_WALK_GOES_ON };
    struct python_part last = { thread_key, .step_count = 2, .minor = MINOR,
                                .end = PYTHON_WALK_WHOLE };
    send_with_header(scene->replay, RECORD_PYTHON_PART, time_ns, &first, sizeof(first), steps,
                     sizeof(*steps));
    send_with_header(scene->replay, RECORD_PYTHON_PART, time_ns, &last, sizeof(last), steps + 1,
                     2 * sizeof(*steps));
    replay_tick(scene->replay, (int64_t)time_ns, &scene->python);
}

/* Leaves a sample without a walk in the tally, whose native frames show where the loop is. */
static struct scene scene_new(void)
{
    const char *const argv[] = { "/usr/bin/python3", "-ISc",
                                 "import posix; posix.kill(posix.getpid(), 11)", NULL };
    struct scene scene = { capture_alive(argv, 0), replay_new(NULL) };
    capture_end(&scene.python);
    replay_command(scene.replay, &scene.python);
    replay_tick(scene.replay, now(), &scene.python);
    replay_round(scene.replay, now());
    vec_for_each(frame, &scene.replay->pipeline.frames) {
        const struct interpreter *interpreter = interpreter_if_readable(frame->range->binary);
        if (interpreter && interpreter_is_eval_loop(interpreter, frame->addr - frame->range->bias))
            scene.anchor = frame->stack_addr;
    }
    assert_int_not_equal(scene.anchor, 0);
    return scene;
}

static void scene_free(struct scene *scene)
{
    replay_free(scene->replay);
    capture_free(&scene->python);
}

#define WHOLE "...;<module> (shop.py:2);checkout (shop.py:23);... 1 1000\n"

static void python_frames_lie_in_their_eval_loop_and_outlast_a_take(void **state)
{
    AUTO(scene_free) struct scene scene = scene_new();
    struct replay *replay = scene.replay;
    pipeline_clear(&replay->pipeline);
    uint64_t time_ns = (uint64_t)now();
    send_walk(&scene, time_ns, MODULE_KEY, THREAD_KEY);
    /* Pieces with the sample's time come before it, whichever ring has them. */
    replay->cpu = 1;
    send_code(replay, time_ns, MODULE_KEY, "<module>", 1);
    send_code(replay, time_ns, FUNCTION_KEY, "checkout", 20);
    send_piece(replay, time_ns, (struct python_piece){ THREAD_KEY }, PYTHON_PIECE_THREAD_NAME,
               "MainThread");
    assert_string_equal(replay_take(replay, "thread"), "thread=MainThread " WHOLE);
    const struct profile *profile = replay->profile;
    assert_int_equal(profile->counts.kept_by_end[STACK_WHOLE], 1);
    const uint32_t *frame = profile_stack(profile, profile_sample(profile, 0)->stack).frames;
    while (profile_frame(profile, frame[1])->kind != FRAME_PYTHON)
        frame++;
    const struct frame *loop = profile_frame(profile, *frame);
    assert_string_equal(profile_string(profile, loop->function), "_PyEval_EvalFrameDefault");
    assert_true(loop->flags & FRAME_INTERPRETER);

    send_walk(&scene, (uint64_t)now(), MODULE_KEY, 0);
    assert_string_equal(replay_take(replay, "thread"), "thread=first " WHOLE);
}

static void a_missing_walk_or_piece_cuts_the_stack(void **state)
{
    AUTO(scene_free) struct scene scene = scene_new();
    uint64_t time_ns = (uint64_t)now();
    send_code(scene.replay, time_ns, FUNCTION_KEY, "checkout", 20);
    send_walk(&scene, time_ns, UNSENT_KEY, 0);
    assert_string_equal(replay_take(scene.replay, ""),
                        "[truncated];... 1 1000\n"
                        "[truncated];...;checkout (shop.py:23);... 1 1000\n");
    assert_int_equal(scene.replay->profile->counts.kept_by_end[STACK_PYTHON], 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_frames_lie_in_their_eval_loop_and_outlast_a_take),
        cmocka_unit_test(a_missing_walk_or_piece_cuts_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
