/* The process table under scripted side-band records, judged by the stacks that samples get. */
#include "../replay/replay.h"

#include "base/alloc.h"

#define PLAIN MAIN "outer;inner"
#define IN_OLD MAIN "enter;old_work;inner"
#define IN_NEW MAIN "enter;new_work;inner"

/* The state of `capture`, in the process of `owner`. */
static struct capture moved_to(struct capture capture, const struct capture *owner)
{
    capture.id.pid = capture.id.tid = owner->id.pid;
    capture.id.start_ns = owner->id.start_ns;
    return capture;
}

static size_t count_targets(const struct replay *replay)
{
    AUTO(vec_release) vec_u32 pids = { 0 };
    processes_list_targets(&replay->pipeline.processes, &pids);
    return pids.len;
}

static void a_child_has_the_mappings_of_the_moment_of_its_fork(void **state)
{
    AUTO(capture_free) struct capture parent = capture_scene("library");
    AUTO(capture_free) struct capture spare = capture_scene("plain");
    struct capture child = moved_to(parent, &spare);
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &parent);
    replay_fork(replay, now(), parent.id.pid, child.id.pid, child.id.tid);
    replay_map(replay, now(), parent.id.pid, capture_library_as(&parent, "libnew.so"));
    replay_tick(replay, now(), &parent);
    replay_tick(replay, now(), &child);
    replay_tick(replay, now(), &child);
    assert_string_equal(replay_take(replay, ""), IN_NEW " 1 1000\n" IN_OLD " 2 2000\n");
    assert_int_equal(count_targets(replay), 2);
}

static void threads_and_unfollowed_children_are_no_new_targets(void **state)
{
    AUTO(capture_free) struct capture parent = capture_scene("plain");
    uint32_t pid = parent.id.pid;
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &parent);
    replay_fork(replay, now(), (uint32_t)getpid(), pid, pid + 1);
    replay_exit(replay, now(), pid, pid + 1);
    replay_round(replay, now());
    replay->pipeline.processes.children_are_targets = false;
    replay_fork(replay, now(), pid, pid ^ 1, pid ^ 1);
    replay_tick(replay, now(), &parent);
    assert_string_equal(replay_take(replay, ""), PLAIN " 1 1000\n");
    assert_int_equal(count_targets(replay), 1);
}

static void an_exec_ends_the_old_mappings(void **state)
{
    AUTO(capture_free) struct capture first = capture_scene("library");
    AUTO(capture_free) struct capture other = capture_scene("plain");
    struct capture second = moved_to(other, &first);
    second.id.exec_count++;
    const struct mapping_report generated = { 0x10000000, 0x10001000, .path = "//anon" };
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &first);
    replay_map(replay, now(), first.id.pid, generated);
    replay_tick(replay, now(), &first);
    replay_exec(replay, &second);
    replay_tick(replay, now(), &second);
    second.user.registers[REGISTER_IP] = generated.start_addr;
    replay_tick(replay, now(), &second);
    assert_string_equal(replay_take(replay, ""),
                        NOWHERE " 1 1000\n" IN_OLD " 1 1000\n" PLAIN " 1 1000\n");
}

enum change {
    HEARD_REUSE,
    UNHEARD_REUSE,
    UNHEARD_EXEC,
    CHANGE_COUNT,
};

static void another_program_under_the_pid_gets_no_old_names(void **state)
{
    AUTO(capture_free) struct capture first = capture_scene("plain");
    for (enum change change = 0; change < CHANGE_COUNT; change++) {
        AUTO(replay_freep) struct replay *replay = replay_new(NULL);
        struct capture second = first;
        replay_command(replay, &first);
        if (change == HEARD_REUSE) {
            /* Unsampled so far, so only the fork tells the two apart. */
            replay_exit(replay, now(), first.id.pid, first.id.tid);
            replay_fork(replay, now(), (uint32_t)getpid(), first.id.pid, first.id.tid);
        } else {
            replay_tick(replay, now(), &first);
        }
        if (change == UNHEARD_EXEC)
            second.id.exec_count++;
        else
            second.id.start_ns = (uint64_t)now();
        replay_tick(replay, now(), &second);
        assert_string_equal(replay_take(replay, ""), change == HEARD_REUSE ? NOWHERE " 1 1000\n"
                                                                           : NOWHERE
                                                         " 1 1000\n" PLAIN " 1 1000\n");
    }
}

static void an_unheard_exec_ends_the_old_name_of_the_process(void **state)
{
    AUTO(processes_free) struct processes processes = { 0 };
    /* No process has this PID, so /proc gives no name. */
    struct process_id id = { .pid = MAX_PID, .tid = MAX_PID, .first_stack_top = 0x7000 };
    assert_string_equal(processes_resolve(&processes, &id, "first", 1)->name, "first");
    id.exec_count++;
    assert_string_equal(processes_resolve(&processes, &id, "second", 2)->name, "second");
}

static void an_ended_process_waits_for_its_last_samples_and_is_then_forgotten(void **state)
{
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &plain);
    int64_t sampled_ns = now();
    replay_exit(replay, now(), plain.id.pid, plain.id.tid);
    replay_round(replay, now());
    assert_int_equal(count_targets(replay), 0);
    replay_tick(replay, sampled_ns, &plain);
    replay_round(replay, now() + NS_PER_SECOND);
    assert_int_equal(replay->pipeline.processes.by_pid.len, 0);
    assert_string_equal(replay_take(replay, ""), PLAIN " 1 1000\n");
}

static void a_process_outlives_its_first_thread(void **state)
{
    AUTO(capture_free) struct capture plain = capture_living_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &plain);
    replay_exit(replay, now(), plain.id.pid, plain.id.tid);
    replay_round(replay, now());
    assert_int_equal(count_targets(replay), 1);
    capture_end(&plain);
    replay_round(replay, now());
    assert_int_equal(count_targets(replay), 0);
}

static void a_replaced_library_names_only_the_samples_of_its_time(void **state)
{
    AUTO(capture_free) struct capture library = capture_scene("library");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &library);
    replay_tick(replay, now(), &library);
    replay_map(replay, now(), library.id.pid, capture_library_as(&library, "libnew.so"));
    replay_tick(replay, now(), &library);
    replay_map(replay, now(), library.id.pid, capture_library_as(&library, "libold.so"));
    replay_tick(replay, now(), &library);
    assert_string_equal(replay_take(replay, ""), IN_NEW " 1 1000\n" IN_OLD " 2 2000\n");
}

static void lost_records_are_counted_and_a_contested_address_loses_its_name(void **state)
{
    AUTO(capture_free) struct capture library = capture_scene("library");
    AUTO(capture_free) struct capture plain = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &library);
    replay_command(replay, &plain);
    replay_tick(replay, now(), &plain);
    replay_map(replay, now(), library.id.pid, capture_library_as(&library, "libnew.so"));
    replay_tick(replay, now(), &library);
    replay_flood(replay, library.id.pid);
    replay_map(replay, now(), library.id.pid, capture_library_as(&library, "libold.so"));
    replay_tick(replay, now(), &library);
    replay_tick(replay, now(), &plain);
    assert_string_equal(replay_take(replay, ""),
                        "[truncated];inner 1 1000\n" IN_NEW " 1 1000\n" PLAIN " 2 2000\n");
    replay_exit(replay, now(), library.id.pid, library.id.tid);
    replay_round(replay, now());
    assert_int_equal(replay->pipeline.sideband.lost_records, 2);
}

static void proc_makes_up_for_lost_records_while_the_process_lives(void **state)
{
    AUTO(capture_free) struct capture library = capture_living_scene("library");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_flood(replay, library.id.pid);
    replay_command(replay, &library);
    replay_tick(replay, now(), &library);
    assert_string_equal(replay_take(replay, ""), IN_OLD " 1 1000\n");
}

static void proc_is_not_believed_once_it_shows_another_program(void **state)
{
    AUTO(capture_free) struct capture living = capture_living_scene("plain");
    struct capture earlier = living;
    earlier.id.first_stack_top += 16;
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_tick(replay, now(), &earlier);
    assert_string_equal(replay_take(replay, ""), NOWHERE " 1 1000\n");
}

static void a_strangers_files_stay_closed_until_it_is_sampled(void **state)
{
    AUTO(capture_free) struct capture stranger = capture_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    struct processes *processes = &replay->pipeline.processes;
    replay_exec(replay, &stranger);
    replay_round(replay, now());
    assert_int_equal(processes->by_pid.len, 0);

    processes->strangers_can_become_targets = true;
    replay_exec(replay, &stranger);
    replay_round(replay, now());
    assert_int_equal(processes->origins.by_id.len, 0);
    assert_int_equal(count_targets(replay), 0);
    replay_tick(replay, now(), &stranger);
    assert_string_equal(replay_take(replay, ""), PLAIN " 1 1000\n");
}

static void a_stranger_with_many_mappings_is_left_to_proc(void **state)
{
    AUTO(capture_free) struct capture stranger = capture_living_scene("library");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay->pipeline.processes.strangers_can_become_targets = true;
    replay_exec(replay, &stranger);
    for (int i = 0; i < 100; i++)
        replay_map(replay, now(), stranger.id.pid, capture_library_as(&stranger, "libold.so"));
    replay_round(replay, now());
    assert_int_equal(replay->pipeline.processes.by_pid.len, 0);
    replay_tick(replay, now(), &stranger);
    assert_string_equal(replay_take(replay, ""), IN_OLD " 1 1000\n");
}

/* A file's time is only as fine as the kernel's tick, so nothing else happens close to it. */
static void list_generated_code(const char *path, const char *open_mode, const char *line)
{
    const useconds_t margin_us = 30000;
    usleep(margin_us);
    FILE *map = fopen(path, open_mode);
    assert_non_null(map);
    fputs(line, map);
    assert_int_equal(fclose(map), 0);
    usleep(margin_us);
}

static void a_child_keeps_the_generated_code_of_the_moment_of_its_fork(void **state)
{
    AUTO(capture_free) struct capture parent = capture_living_scene("plain");
    AUTO(capture_free) struct capture spare = capture_scene("plain");
    parent.user.registers[REGISTER_IP] = 0x10000010;
    parent.stack.len = 0;
    struct capture child = moved_to(parent, &spare);
    AUTO_FREE char *path = alloc_printf("/tmp/perf-%u.map", parent.id.pid);
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &parent);
    replay_map(replay, now(), parent.id.pid,
               (struct mapping_report){ 0x10000000, 0x10001000, .path = "//anon" });
    unlink(path);
    /* Named as by V8, which is known to write each line at once. */
    list_generated_code(path, "wxe", "10000000 100 JS:before_fork\n");
    replay_fork(replay, now(), parent.id.pid, child.id.pid, child.id.tid);
    replay_round(replay, now());
    list_generated_code(path, "ae", "10000000 100 JS:since_fork\n");
    replay_tick(replay, now(), &parent);
    replay_tick(replay, now(), &child);
    replay_tick(replay, now(), &child);
    const char *text = replay_take(replay, "");
    unlink(path);
    assert_string_equal(text, "[truncated];JS:before_fork 2 2000\n"
                              "[truncated];JS:since_fork 1 1000\n");
}

static void an_event_waits_for_the_samples_from_before_it(void **state)
{
    AUTO(capture_free) struct capture library = capture_scene("library");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    replay_command(replay, &library);
    int64_t round_ns = now(), sampled_ns = now();
    replay_map(replay, now(), library.id.pid, capture_library_as(&library, "libnew.so"));
    replay_round(replay, round_ns);
    replay_tick(replay, sampled_ns, &library);
    replay_tick(replay, now(), &library);
    assert_string_equal(replay_take(replay, ""), IN_NEW " 1 1000\n" IN_OLD " 1 1000\n");
}

static void a_late_fork_does_not_undo_what_proc_has_told(void **state)
{
    AUTO(capture_free) struct capture plain = capture_living_scene("plain");
    AUTO(replay_freep) struct replay *replay = replay_new(NULL);
    int64_t forked_ns = now();
    processes_seed(&replay->pipeline.processes, plain.id.pid);
    capture_end(&plain);
    replay_fork(replay, forked_ns, (uint32_t)getpid(), plain.id.pid, plain.id.tid);
    replay_tick(replay, now(), &plain);
    assert_string_equal(replay_take(replay, ""), PLAIN " 1 1000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_has_the_mappings_of_the_moment_of_its_fork),
        cmocka_unit_test(threads_and_unfollowed_children_are_no_new_targets),
        cmocka_unit_test(an_exec_ends_the_old_mappings),
        cmocka_unit_test(another_program_under_the_pid_gets_no_old_names),
        cmocka_unit_test(an_unheard_exec_ends_the_old_name_of_the_process),
        cmocka_unit_test(an_ended_process_waits_for_its_last_samples_and_is_then_forgotten),
        cmocka_unit_test(a_process_outlives_its_first_thread),
        cmocka_unit_test(a_replaced_library_names_only_the_samples_of_its_time),
        cmocka_unit_test(lost_records_are_counted_and_a_contested_address_loses_its_name),
        cmocka_unit_test(proc_makes_up_for_lost_records_while_the_process_lives),
        cmocka_unit_test(proc_is_not_believed_once_it_shows_another_program),
        cmocka_unit_test(a_strangers_files_stay_closed_until_it_is_sampled),
        cmocka_unit_test(a_stranger_with_many_mappings_is_left_to_proc),
        cmocka_unit_test(a_child_keeps_the_generated_code_of_the_moment_of_its_fork),
        cmocka_unit_test(an_event_waits_for_the_samples_from_before_it),
        cmocka_unit_test(a_late_fork_does_not_undo_what_proc_has_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
