/* Starts the second command beside the first, and gives out the turns. */
#include "record/together.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/hash.h"
#include "process/groups.h"

#define MEAN_TURN_NS (10 * NS_PER_MS)
#define EXEC_POLL_NS (100 * NS_PER_US)

struct runner {
    struct command command;
    struct running_command *launch;
    vec_group groups;
    int64_t turns_ns; /* so far */
};

struct duet {
    enum sharing sharing;
    struct runner runners[2];
    struct running_command first, second; /* the first is a copy of session_record's */
    size_t turn;                          /* whose it is */
    int64_t turn_start_ns, turn_end_ns;
    int64_t give_up_ns; /* set once a command has failed */
    bool has_orphans;
    struct error *err;
    int status;
};

/* Holds the groups that the command's processes are in by now, and stops them. */
static int stop(struct duet *duet, struct runner *runner)
{
    AUTO(vec_release) vec_u32 pids = { 0 }, own = { 0 };
    running_command_list_processes(runner->launch, &pids);
    vec_for_each(pid, &pids)
        if (recorder_run_of(runner->launch->recorder, *pid) == runner->command.run)
            vec_push(&own, *pid);
    if (groups_hold(&runner->groups, &own, duet->err) < 0)
        return -1;
    groups_signal(&runner->groups, SIGSTOP);
    return 0;
}

/* Turns are of random length, so that no timer keeps step with them. Their sums stay level. */
static int change_turns(struct duet *duet)
{
    struct runner *before = &duet->runners[duet->turn], *next = &duet->runners[!duet->turn];
    if (stop(duet, before) < 0)
        return -1;
    int64_t now_ns = clock_monotonic_ns();
    before->turns_ns += now_ns - duet->turn_start_ns;
    groups_signal(&next->groups, SIGCONT);
    duet->turn = !duet->turn;
    duet->turn_start_ns = now_ns;
    int64_t lead_ns = MEAN_TURN_NS / 4 + (int64_t)(hash_u64((uint64_t)now_ns) % (MEAN_TURN_NS / 2));
    duet->turn_end_ns = now_ns + (before->turns_ns - next->turns_ns) + lead_ns;
    return 0;
}

static void end_turns(struct duet *duet)
{
    for (size_t i = 0; duet->turn_end_ns != INT64_MAX && i < ARRAY_LEN(duet->runners); i++)
        groups_signal(&duet->runners[i].groups, SIGCONT);
    duet->turn_end_ns = INT64_MAX;
}

static int start_second(struct duet *duet)
{
    if (running_command_start(&duet->second, duet->first.recorder, &duet->runners[1].command,
                              duet->err) < 0)
        return -1;
    if (duet->sharing == SHARING_ONE_CPU)
        return 0;
    duet->turn = 1;
    duet->turn_start_ns = duet->second.start_ns;
    return stop(duet, &duet->runners[0]) < 0 ? -1 : change_turns(duet);
}

static bool has_failed(const struct running_command *launch)
{
    return launch->has_ended && (launch->wait_status || launch->exec_errno);
}

/* A process that outlives its parent becomes our child. */
static void reap_orphans(struct duet *duet)
{
    for (;;) {
        siginfo_t ended = { 0 };
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || !ended.si_pid ||
            ended.si_pid == duet->first.pid || ended.si_pid == duet->second.pid)
            return;
        waitpid(ended.si_pid, NULL, 0);
        duet->has_orphans = true;
    }
}

static int64_t accompany(void *context, struct running_command *first)
{
    struct duet *duet = context;
    duet->first = *first;
    if (!duet->second.start_ns) {
        if (!first->has_ended && recorder_expects_command(first->recorder))
            return clock_monotonic_ns() + EXEC_POLL_NS;
        duet->status = start_second(duet);
    }
    bool has_ended = running_command_has_ended(&duet->second);
    reap_orphans(duet);
    int64_t now_ns = clock_monotonic_ns();
    if (has_ended || first->has_ended)
        end_turns(duet);
    else if (duet->status == 0 && now_ns >= duet->turn_end_ns)
        duet->status = change_turns(duet);

    if (has_ended && first->has_ended)
        return COMPANION_DONE;
    /* The other may end cleanly, or wait for ever for the one that failed. */
    if (!duet->give_up_ns && (has_failed(first) || has_failed(&duet->second)))
        duet->give_up_ns = now_ns + LAUNCH_GRACE_NS;
    if (duet->status < 0 || (duet->give_up_ns && now_ns >= duet->give_up_ns))
        return COMPANION_GIVES_UP;
    return duet->give_up_ns ? duet->give_up_ns : duet->turn_end_ns;
}

enum sharing together_choose_sharing(bool is_parallel)
{
    cpu_set_t allowed;
    bool has_one_cpu =
        sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) == 1;
    return is_parallel && !has_one_cpu ? SHARING_STOPS : SHARING_ONE_CPU;
}

int together_record(struct recorder *recorder, const struct command commands[2],
                    enum sharing sharing, struct together_result *result, struct error *err)
{
    struct duet duet = { sharing, .turn_end_ns = INT64_MAX, .err = err };
    struct running_command *launches[] = { &duet.first, &duet.second };
    int cpu = sched_getcpu();
    for (uint32_t i = 0; i < ARRAY_LEN(duet.runners); i++) {
        struct runner *runner = &duet.runners[i];
        *runner = (struct runner){ commands[i], launches[i] };
        runner->command.run = i + 1;
        runner->command.has_own_group = sharing == SHARING_STOPS;
        runner->command.is_bound = sharing == SHARING_ONE_CPU;
        runner->command.cpu = cpu;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct session_options options = { .companion = accompany, .context = &duet };
    struct session_result whole;
    int status = session_record(recorder, &duet.runners[0].command, &options, &whole, err);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    for (size_t i = 0; i < ARRAY_LEN(duet.runners); i++) {
        const struct running_command *launch = launches[i];
        groups_release(&duet.runners[i].groups);
        result->runs[i] = (struct session_result){
            .end = whole.end == SESSION_TIME_UP && launch->has_ended ? SESSION_TARGET_ENDED
                                                                     : whole.end,
            .wait_status = launch->wait_status,
            .exec_errno = launch->exec_errno,
            .left_processes = whole.left_processes,
        };
        result->usage[i] = launch->usage;
    }
    reap_orphans(&duet);
    result->usage_is_whole = !duet.has_orphans && !whole.has_survivors;
    return status < 0 ? -1 : duet.status;
}
