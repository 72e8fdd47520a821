/* Words the causes of cut stacks: each in its own situation, and in no other. */
#include "unit.h"

#include "record/cut_advice.h"

enum {
    WHOLE_SAMPLES = 1000,
    ORIGIN_COUNT = 50,
};

struct situation {
    enum stack_end end;
    const char *path; /* NULL if no user frame was reached, and "" for many different files */
    const char *expected;
    bool is_jit, was_deleted, lost_records;
};

static const struct situation situations[] = {
    { STACK_NO_MAPPING, "/bin/a", "a return address was overwritten" },
    { STACK_NO_MAPPING, "/bin/a", "among those lost", .lost_records = true },
    { STACK_FILE_UNREADABLE, "/memfd:job",
      "4.8% of the stacks are cut short in /memfd:job: it was deleted", .was_deleted = true },
    { STACK_FILE_UNREADABLE, "", "run hotwalk as root", .was_deleted = true },
    { STACK_FILE_UNREADABLE, "/bin/a", "readelf" },
    { STACK_IN_UPROBE, "[uprobes]", "another tracer" },
    { STACK_FILE_UNREADABLE, "[vsyscall]", "the kernel provides" },
    { STACK_NO_UNWIND_INFO, "/bin/java", "-fasynchronous-unwind-tables" },
    { STACK_NO_UNWIND_INFO, "", "look under [truncated]" },
    { STACK_NO_UNWIND_INFO, "java", "-XX:+PreserveFramePointer", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "luajit", "-joff", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "node", "V8 keeps frame pointers", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "/bin/node", "V8 keeps frame pointers" },
    { STACK_NO_UNWIND_INFO, "/bin/nodetool", "-fasynchronous-unwind-tables" },
    { STACK_NO_UNWIND_INFO, "php-fpm8.2", "opcache.jit", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "postgres", "jit = off", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "python3.13", "PYTHON_JIT=0", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "ruby", "YJIT", .is_jit = true },
    { STACK_NO_UNWIND_INFO, "sbcl", "turn its JIT off", .is_jit = true },
    { STACK_BAD_UNWIND_INFO, "/bin/a", "mend the CFI" },
    { STACK_OVER_BUDGET, "/bin/a", "took more time" },
    { STACK_TOO_DEEP, "/bin/a", "deeper than hotwalk copies" },
    { STACK_TOO_DEEP, NULL, "perf_event_max_stack" },
    { STACK_RING_FULL, "/bin/a", "--ring-size" },
    { STACK_UNREADABLE, "/bin/a", "memory pressure" },
    { STACK_UNREADABLE, NULL, "no user stack" },
    { STACK_SWITCHED, "/bin/a", "in /bin/a: the program switches stacks" },
    { STACK_UNSUPPORTED, "/bin/a", "only x86-64" },
    { STACK_PYTHON, "/bin/a", "Python frames" },
};

/* Each origin cuts one stack, which is too few for a notice of its own. */
static char *notice_for(const struct situation *situation)
{
    struct origins origins = { 0 };
    struct tally tally = { .counts.kept_by_end[STACK_WHOLE] = WHOLE_SAMPLES };
    for (int i = 0; i < ORIGIN_COUNT; i++) {
        char numbered[32];
        snprintf(numbered, sizeof(numbered), "/bin/%d", i);
        const char *path = situation->path;
        struct origin *origin = origins_new_jit(&origins, path && *path ? path : numbered);
        origin->is_jit = situation->is_jit;
        origin->failure = situation->was_deleted ? strdup("it was deleted") : NULL;
        tally_count(&tally, 0, 1, situation->end, path ? origin->id : 0, &origins);
    }
    AUTO(profile_freep) struct profile *profile = profile_new();
    profile->counts.lost_mapping_records = situation->lost_records;
    cut_advice_add_notices(&tally, profile);
    tally_clear(&tally, &origins);
    origins_free(&origins);
    assert_int_equal(profile->notices.len, 1);
    return strdup(profile_string(profile, profile->notices.items[0].text));
}

static void each_situation_gets_its_own_advice_alone(void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(situations); i++) {
        AUTO_FREE char *notice = notice_for(&situations[i]);
        for (size_t other = 0; other < ARRAY_LEN(situations); other++) {
            const char *words = situations[other].expected;
            bool is_due = strcmp(words, situations[i].expected) == 0;
            if (is_due != (strstr(notice, words) != NULL))
                fail_msg("'%s' %s '%s'", notice, is_due ? "lacks" : "has", words);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_situation_gets_its_own_advice_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
