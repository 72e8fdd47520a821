/* Captured samples through the pipeline, after their processes have ended. */
#include "../replay/replay.h"

#include <inttypes.h>

#include "base/alloc.h"

#define PLAIN MAIN "outer;inner"
#define DEEP MAIN "large;between;large;inner"

/* A made-up kernel, in which each of these is KERNEL_FUNCTION_SIZE long. */
enum kernel_function {
    BPF_PROGRAM,
    BPF_TRACE_RUN,
    SEND,
    IN_MODULE,
    INTERRUPT_ENTRY,
    SCHEDULE,
    SYSCALL,
    NAMELESS,
};

enum {
    KERNEL_FUNCTION_SIZE = 0x100,
};

#define KERNEL_START UINT64_C(0xffffffff81000000)
#define START_OF(function) (KERNEL_START + (uint64_t)(function)*KERNEL_FUNCTION_SIZE)
#define WITHIN(function) (START_OF(function) + 0x10)

static const char *name_kernel_addr(void *context, uint64_t addr)
{
    const char *const names[] = { "bpf_prog_1f_on_send",  "bpf_trace_run3", "sock_sendmsg", "xmit",
                                  kernel_interrupt_entry, "schedule",       "do_syscall" };
    static char text[128];
    uint64_t function = (addr - KERNEL_START) / KERNEL_FUNCTION_SIZE;
    if (function < ARRAY_LEN(names))
        snprintf(text, sizeof(text), "%s+0x%" PRIx64 "/0x100%s", names[function],
                 addr % KERNEL_FUNCTION_SIZE, function == IN_MODULE ? " [nic]" : "");
    else
        snprintf(text, sizeof(text), "0x%" PRIx64, addr);
    return text;
}

/* The leaf first. */
#define set_kernel_stack(record, ...)                           \
    do {                                                        \
        const uint64_t addrs_[] = { __VA_ARGS__ };              \
        memcpy((record)->kernel_addrs, addrs_, sizeof(addrs_)); \
        (record)->kernel_depth = ARRAY_LEN(addrs_);             \
    } while (0)

static struct replay *replay_of(const struct capture *capture, const struct mode_list *modes)
{
    struct replay *replay = replay_new(modes);
    replay->pipeline.name_kernel_addr = name_kernel_addr;
    replay_command(replay, capture);
    return replay;
}

static void assert_scene_has_stack(const char *scene, const char *expected)
{
    AUTO(capture_free) struct capture capture = capture_scene(scene);
    AUTO(replay_freep) struct replay *replay = replay_of(&capture, NULL);
    replay_tick(replay, now(), &capture);
    AUTO_FREE char *line = alloc_printf("%s 1 1000\n", expected);
    assert_string_equal(replay_take(replay, ""), line);
    assert_int_equal(replay->profile->counts.kept_by_end[STACK_WHOLE], 1);
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 1);
}

static void each_scene_has_its_known_stack(void **state)
{
    assert_scene_has_stack("plain", PLAIN);
    assert_scene_has_stack("signal", MAIN "inner;...;on_fault;outer;inner");
    assert_scene_has_stack("deep", DEEP);
    assert_scene_has_stack("library", MAIN "enter;old_work;inner");
}

static void parts_find_their_sample_across_rounds_and_cpus(void **state)
{
    AUTO(capture_free) struct capture deep = capture_scene("deep");
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    assert_true(deep.stack.len > 2 * STACK_CHUNK_SIZE);
    AUTO(replay_freep) struct replay *replay = replay_of(&deep, NULL);
    replay_command(replay, &plain);
    struct sample_record record = replay_record(&deep, MODE_CPU);
    replay_stack(replay, &record, &deep, deep.stack.len);
    replay->cpu = 1;
    replay_tick(replay, (int64_t)record.header.time_ns, &plain);
    replay_round(replay, now());
    replay->cpu = 0;
    replay_close(replay, &record);
    assert_string_equal(replay_take(replay, ""), DEEP " 1 1000\n" PLAIN " 1 1000\n");
}

static void samples_and_mappings_of_two_cpus_meet_in_the_order_of_time(void **state)
{
    AUTO(capture_free) struct capture library = capture_scene("library");
    uint32_t pid = library.id.pid;
    AUTO(replay_freep) struct replay *replay = replay_of(&library, NULL);
    replay->cpu = 1;
    replay_tick(replay, now(), &library);
    replay_map(replay, now(), pid, capture_library_as(&library, "libnew.so"));
    replay->cpu = 0;
    for (int i = 0; i < 4; i++)
        replay_tick(replay, now(), &library);
    replay_map(replay, now(), pid, capture_library_as(&library, "libold.so"));
    replay_tick(replay, now(), &library);
    assert_string_equal(replay_take(replay, ""),
                        MAIN "enter;new_work;inner 4 4000\n" MAIN "enter;old_work;inner 2 2000\n");
}

static void only_a_hooks_own_tracing_frames_are_dropped(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep)
    struct replay *replay = replay_of(&plain, &(struct mode_list){ { MODE_CPU, MODE_NETWORK }, 2 });
    struct sample_record tick = replay_record(&plain, MODE_CPU);
    set_kernel_stack(&tick, WITHIN(BPF_PROGRAM), WITHIN(BPF_TRACE_RUN), WITHIN(SEND));
    replay_sample(replay, &tick, &plain);
    struct sample_record sent = replay_record(&plain, MODE_NETWORK);
    sent.bytes[0] = 7;
    set_kernel_stack(&sent, WITHIN(BPF_PROGRAM), WITHIN(BPF_TRACE_RUN), WITHIN(SEND),
                     WITHIN(BPF_PROGRAM), WITHIN(SYSCALL));
    replay_sample(replay, &sent, &plain);
    assert_string_equal(
        replay_take(replay, ""),
        PLAIN ";do_syscall_[k];bpf_prog_1f_on_send_[k];sock_sendmsg_[k] 0 0 7 0\n" PLAIN
              ";sock_sendmsg_[k];bpf_trace_run3_[k];bpf_prog_1f_on_send_[k] 1 1000 0 0\n");
}

static void a_kernel_caller_is_named_by_its_call_unless_it_was_interrupted(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    struct sample_record tick = replay_record(&plain, MODE_CPU);
    tick.flags = 0;
    set_kernel_stack(&tick, START_OF(IN_MODULE), WITHIN(INTERRUPT_ENTRY), START_OF(SCHEDULE),
                     START_OF(SYSCALL + 1), WITHIN(NAMELESS));
    replay_close(replay, &tick);
    AUTO_FREE char *expected =
        alloc_printf("[unknown]_[k];do_syscall_[k];schedule_[k];%s_[k];xmit_[k] 1 1000\n",
                     kernel_interrupt_entry);
    assert_string_equal(replay_take(replay, ""), expected);
    const struct profile *profile = replay->profile;
    struct stack stack = profile_stack(profile, profile_sample(profile, 0)->stack);
    uint32_t module = profile_frame(profile, stack.frames[stack.len - 1])->module;
    assert_string_equal(profile_string(profile, profile_module(profile, module)->path), "[nic]");
}

static void send_bytes(struct replay *replay, const struct capture *capture, enum mode_id mode,
                       uint64_t first, uint64_t second)
{
    struct sample_record record = replay_record(capture, mode);
    record.bytes[0] = first;
    record.bytes[1] = second;
    replay_sample(replay, &record, capture);
}

static void assert_metrics(struct mode_list modes, const char *names, const char *lines)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, &modes);
    for (int i = 0; i < 2; i++) {
        replay_tick(replay, now(), &plain);
        send_bytes(replay, &plain, MODE_MEMORY, 8192, 4096);
        send_bytes(replay, &plain, MODE_NETWORK, 30, 500);
    }
    assert_string_equal(replay_take(replay, ""), lines);
    AUTO(buffer_free) struct buffer text = { 0 };
    vec_for_each(metric, &replay->profile->metrics)
        buffer_printf(&text, "%s ", profile_string(replay->profile, metric->name));
    assert_string_equal(buffer_text(&text), names);
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 2 * modes.len);
}

static void metrics_are_those_of_the_modes_asked_for_in_that_order(void **state)
{
    assert_metrics((struct mode_list){ { MODE_CPU }, 1 }, "samples cpu ", PLAIN " 2 2000\n");
    assert_metrics((struct mode_list){ { MODE_MEMORY }, 1 }, "memory peak ", PLAIN " 16384 8192\n");
    assert_metrics((struct mode_list){ { MODE_NETWORK }, 1 }, "sent received ", PLAIN " 60 1000\n");
    assert_metrics((struct mode_list){ { MODE_NETWORK, MODE_CPU, MODE_MEMORY }, 3 },
                   "sent received samples cpu memory peak ", PLAIN " 60 1000 2 2000 16384 8192\n");
}

static void wall_time_is_shared_among_the_states(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep)
    struct replay *replay =
        replay_of(&plain, &(struct mode_list){ { MODE_WALL, MODE_CPU }, 2, .is_brief = true });
    uint64_t born_ns = plain.id.start_ns = (uint64_t)now();
    replay_tick(replay, (int64_t)born_ns + 1000, &plain);
    replay_tick(replay, (int64_t)born_ns + 2000, &plain);
    struct sample_record look = replay_record(&plain, MODE_WALL);
    look.header.time_ns = born_ns + 10000;
    look.times = (struct thread_times){
        .run_ns = 2400, .delay_ns = 600, .sleep_count = 1, .state = THREAD_SLEEPING
    };
    set_kernel_stack(&look, WITHIN(SCHEDULE));
    replay_sample(replay, &look, &plain);
    look.header.time_ns = look.times.unchanged_until_ns = born_ns + 30000;
    look.flags = SAMPLE_SAME_STACKS;
    look.kernel_depth = 0;
    replay_close(replay, &look);
    assert_string_equal(replay_take(replay, "state"),
                        "state=runnable " PLAIN ";schedule_[k] 600 0 0\n"
                        "state=running " PLAIN " 2400 2 2000\n"
                        "state=sleeping " PLAIN ";schedule_[k] 27000 0 0\n");
}

static void a_timeline_has_the_start_of_each_ticks_period(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    replay->pipeline.tally.keeps_times = true;
    struct sample_record tick = replay_record(&plain, MODE_CPU);
    tick.tick.shift_ns = 30;
    replay_sample(replay, &tick, &plain);
    replay_tick(replay, now(), &plain);
    replay_take(replay, "");
    assert_int_equal(profile_sample_count(replay->profile), 2);
    assert_int_equal(profile_sample(replay->profile, 0)->time_ns,
                     (int64_t)tick.header.time_ns + 30 - REPLAY_PERIOD_NS - replay->start_ns);
}

static void labels_tell_equal_stacks_apart(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    vec_push(&replay->labels, "region=a=b");
    replay_tick(replay, now(), &plain);
    replay_round(replay, now());
    replay->pipeline.run = 2;
    struct sample_record tick = replay_record(&plain, MODE_CPU);
    tick.id.tid++;
    memset(tick.thread_name, 'x', sizeof(tick.thread_name));
    memset(tick.process_name, 0, sizeof(tick.process_name));
    replay_sample(replay, &tick, &plain);
    uint32_t pid = plain.id.pid;
    AUTO_FREE char *expected = alloc_printf(
        "process=[unnamed] pid=%u thread=xxxxxxxxxxxxxxxx tid=%u cgroup=/ run=2 region=a=b " PLAIN
        " 1 1000\n"
        "process=workload pid=%u thread=first tid=%u cgroup=/ region=a=b " PLAIN " 1 1000\n",
        pid, pid + 1, pid, pid);
    assert_string_equal(replay_take(replay, "process pid thread tid cgroup run state region"),
                        expected);
}

static void a_full_set_of_labels_takes_new_values_but_no_new_key(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    replay_tick(replay, now(), &plain);
    replay_round(replay, now());
    struct tally *tally = &replay->pipeline.tally;
    struct tally_entry entry = *tally_entry(tally, 0);
    tally_clear_counts(tally);

    struct context context;
    tally_read_context(tally, entry.context, &context);
    char keys[MAX_CONTEXT_LABELS][8];
    for (unsigned i = 0; i < MAX_CONTEXT_LABELS; i++) {
        snprintf(keys[i], sizeof(keys[i]), "key%u", i);
        context_set_number(&context, keys[i], i);
    }
    context_set_text(&context, "excess", "yes");
    context_set_text(&context, keys[1], "text");
    context_set_number(&context, LABEL_THREAD, 9);
    entry.context = tally_add_context(tally, &context);
    tally_values(tally, entry)[VALUE_TICKS]++;
    assert_string_equal(replay_take(replay, "process thread key0 key1 excess"),
                        "process=workload thread=9 key0=0 key1=text " PLAIN " 1 1000\n");
    const struct profile *profile = replay->profile;
    assert_int_equal(profile_label_set(profile, profile_sample(profile, 0)->labels).len,
                     MAX_CONTEXT_LABELS);
}

static void assert_cut(struct replay *replay, enum stack_end end, const char *expected)
{
    AUTO_FREE char *line = alloc_printf("%s 1 1000\n", expected);
    assert_string_equal(replay_take(replay, ""), line);
    assert_int_equal(replay->profile->counts.kept_by_end[end], 1);
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 1);
}

static void a_cut_stack_is_marked_and_counted_by_its_reason(void **state)
{
    AUTO(capture_free) struct capture deep = capture_scene("deep");
    AUTO(replay_freep) struct replay *replay = replay_of(&deep, NULL);
    const struct {
        uint64_t flags;
        enum stack_end end;
    } short_copies[] = { { 0, STACK_UNREADABLE },
                         { SNAPSHOT_OVER_LIMIT, STACK_TOO_DEEP },
                         { SNAPSHOT_RING_FULL, STACK_RING_FULL } };
    for (size_t i = 0; i < ARRAY_LEN(short_copies); i++) {
        struct sample_record tick = replay_record(&deep, MODE_CPU);
        tick.user.flags = short_copies[i].flags;
        replay_stack(replay, &tick, &deep, 2 * STACK_CHUNK_SIZE);
        replay_close(replay, &tick);
        assert_cut(replay, short_copies[i].end, "[truncated];large;between;large;inner");
    }

    struct sample_record tick = replay_record(&deep, MODE_CPU);
    tick.user.flags = SNAPSHOT_32_BIT;
    replay_sample(replay, &tick, &deep);
    assert_cut(replay, STACK_UNSUPPORTED, "[truncated];inner");

    tick = replay_record(&deep, MODE_CPU);
    tick.user.registers[REGISTER_IP] = 0x1000;
    replay_sample(replay, &tick, &deep);
    assert_cut(replay, STACK_NO_MAPPING, NOWHERE);

    tick = replay_record(&deep, MODE_CPU);
    tick.flags = 0;
    replay_close(replay, &tick);
    assert_cut(replay, STACK_UNREADABLE, "[truncated]");

    replay->pipeline.max_kernel_depth = 2;
    tick = replay_record(&deep, MODE_CPU);
    set_kernel_stack(&tick, WITHIN(SCHEDULE), WITHIN(SEND));
    replay_sample(replay, &tick, &deep);
    assert_cut(replay, STACK_TOO_DEEP, "[truncated];sock_sendmsg_[k];schedule_[k]");
}

static void a_malformed_sample_is_lost_and_harms_no_other(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    const size_t fixed_size = offsetof(struct sample_record, kernel_addrs);
    const size_t wrong_sizes[] = { sizeof(struct record_header), fixed_size - 1, fixed_size,
                                   fixed_size + 2 * sizeof(uint64_t) };
    for (size_t i = 0; i < ARRAY_LEN(wrong_sizes); i++) {
        struct sample_record tick = replay_record(&plain, MODE_CPU);
        set_kernel_stack(&tick, WITHIN(SCHEDULE));
        replay_stack(replay, &tick, &plain, plain.stack.len);
        replay_send(replay, &tick, wrong_sizes[i]);
    }
    /* Any other record that has only its header is no sample, and so no loss. */
    for (uint32_t type = RECORD_SAMPLE + 1; type < RECORD_RUNTIME_PART + RUNTIME_COUNT; type++)
        replay_send(replay, &(struct record_header){ type, .time_ns = (uint64_t)now() },
                    sizeof(struct record_header));
    replay_tick(replay, now(), &plain);
    assert_string_equal(replay_take(replay, ""), PLAIN " 1 1000\n");
    assert_int_equal(replay->profile->counts.lost, ARRAY_LEN(wrong_sizes));
    assert_int_equal(sample_counts_kept(&replay->profile->counts), 1);
}

static void a_take_leaves_nothing_to_the_next(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    struct sample_record tick = replay_record(&plain, MODE_CPU);
    set_kernel_stack(&tick, WITHIN(SCHEDULE));
    replay_sample(replay, &tick, &plain);
    assert_string_equal(replay_take(replay, "cgroup"), "cgroup=/ " PLAIN ";schedule_[k] 1 1000\n");
    assert_string_equal(replay_take(replay, ""), "");

    /* The known address comes second now, so an id that was remembered would be another's. */
    tick = replay_record(&plain, MODE_CPU);
    set_kernel_stack(&tick, WITHIN(SEND), WITHIN(SCHEDULE) + 1);
    replay_sample(replay, &tick, &plain);
    assert_string_equal(replay_take(replay, "cgroup"),
                        "cgroup=/ " PLAIN ";schedule_[k];sock_sendmsg_[k] 1 1000\n");
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 1);
}

static void a_checkpoint_has_what_is_new_and_the_take_has_all(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(capture_free) struct capture deep = capture_scene("deep");
    AUTO(replay_freep)
    struct replay *replay = replay_of(&plain, &(struct mode_list){ { MODE_CPU, MODE_MEMORY }, 2 });
    replay_command(replay, &deep);
    replay_tick(replay, now(), &plain);
    send_bytes(replay, &plain, MODE_MEMORY, 50, 5);
    assert_string_equal(replay_export(replay, ""), PLAIN " 1 1000 50 5\n");
    tally_set_aside(&replay->pipeline.tally);
    replay_tick(replay, now(), &deep);
    assert_string_equal(replay_export(replay, ""), DEEP " 1 1000 0 0\n");
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 1);
    tally_set_aside(&replay->pipeline.tally);
    send_bytes(replay, &plain, MODE_MEMORY, 20, 2);
    assert_string_equal(replay_take(replay, ""), DEEP " 1 1000 0 0\n" PLAIN " 1 1000 70 7\n");
    assert_int_equal(sample_counts_taken(&replay->profile->counts), 4);
}

static void a_stacks_id_outlives_its_counts_and_its_process(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(capture_free) struct capture deep = capture_scene("deep");
    AUTO(replay_freep) struct replay *replay = replay_of(&plain, NULL);
    struct tally *tally = &replay->pipeline.tally;
    replay_tick(replay, now(), &plain);
    replay_exit(replay, now(), plain.id.pid, plain.id.tid);
    replay_round(replay, now());
    struct tally_entry held = *tally_entry(tally, 0);
    tally_clear_counts(tally);
    /* By then every file that nothing holds has been closed. */
    replay_round(replay, now() + 60 * NS_PER_SECOND);
    assert_int_equal(replay->pipeline.processes.by_pid.len, 0);
    assert_string_equal(replay_export(replay, ""), "");

    replay_command(replay, &deep);
    replay_tick(replay, now(), &deep);
    replay_round(replay, now());
    tally_values(tally, held)[VALUE_TICKS] += 3;
    assert_string_equal(replay_take(replay, "thread"),
                        "thread=first " DEEP " 1 1000\nthread=first " PLAIN " 3 3000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scene_has_its_known_stack),
        cmocka_unit_test(parts_find_their_sample_across_rounds_and_cpus),
        cmocka_unit_test(samples_and_mappings_of_two_cpus_meet_in_the_order_of_time),
        cmocka_unit_test(only_a_hooks_own_tracing_frames_are_dropped),
        cmocka_unit_test(a_kernel_caller_is_named_by_its_call_unless_it_was_interrupted),
        cmocka_unit_test(metrics_are_those_of_the_modes_asked_for_in_that_order),
        cmocka_unit_test(wall_time_is_shared_among_the_states),
        cmocka_unit_test(a_timeline_has_the_start_of_each_ticks_period),
        cmocka_unit_test(labels_tell_equal_stacks_apart),
        cmocka_unit_test(a_full_set_of_labels_takes_new_values_but_no_new_key),
        cmocka_unit_test(a_cut_stack_is_marked_and_counted_by_its_reason),
        cmocka_unit_test(a_malformed_sample_is_lost_and_harms_no_other),
        cmocka_unit_test(a_take_leaves_nothing_to_the_next),
        cmocka_unit_test(a_checkpoint_has_what_is_new_and_the_take_has_all),
        cmocka_unit_test(a_stacks_id_outlives_its_counts_and_its_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
