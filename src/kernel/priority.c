/* Moves the thread between its old priority, the best nice level and real time. */
#include "kernel/priority.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"

/* Longer than any wait between rounds that is meant. */
#define LATE_ROUND_NS (250 * NS_PER_MS)
/* At the highest nice level, only thousands of rivals keep a thread waiting this long. */
#define CROWDED_WAIT_NS (30 * NS_PER_MS)
#define CROWDED_FOR_NS (10 * NS_PER_SECOND)
/* Real time is given up by a thread that used over half of a CPU for this long. */
#define GREED_WINDOW_NS (500 * NS_PER_MS)
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

enum level {
    LEVEL_OLD,
    LEVEL_HIGH,
    /* Not the rule, since it pre-empts the target even where another CPU is idle. */
    LEVEL_REALTIME,
};

struct times {
    int64_t now_ns, worked_ns, waited_ns;
};

static struct {
    int holders;
    int schedstat_fd;
    int old_nice;
    enum level level;
    bool may_be_realtime, is_greedy;
    int64_t crowded_until_ns;
    struct times round, window;
    struct delays delays;
} state;

static struct times read_times(void)
{
    /* "RAN WAITED SLICES" */
    char text[80] = "";
    bool is_read = pread(state.schedstat_fd, text, sizeof(text) - 1, 0) > 0;
    return (struct times){ clock_monotonic_ns(), clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
                           is_read ? strtoll(strchrnul(text, ' '), NULL, 10) : 0 };
}

static bool set_policy(int policy)
{
    struct sched_param parameters = { .sched_priority = sched_get_priority_min(policy) };
    return sched_setscheduler(0, policy | SCHED_RESET_ON_FORK, &parameters) == 0;
}

/* Without CAP_SYS_NICE, 'ulimit -e' may still allow a part of the way. */
static bool raise_nice(void)
{
    struct rlimit limit;
    if (setpriority(PRIO_PROCESS, 0, PRIO_MIN) == 0)
        return true;
    int allowed = getrlimit(RLIMIT_NICE, &limit) == 0 ? PRIO_MAX - (int)MIN(limit.rlim_cur, 40) : 0;
    if (allowed < state.old_nice)
        setpriority(PRIO_PROCESS, 0, allowed);
    return false;
}

static void set_level(enum level level)
{
    if (level == state.level || state.delays.standing == PRIORITY_CHOSEN)
        return;
    state.level = level;
    /* A cgroup without real-time runtime refuses that, which leaves the nice level. */
    if (level == LEVEL_REALTIME && set_policy(SCHED_RR))
        return;
    bool is_kept_from_children = set_policy(SCHED_OTHER);
    if (level == LEVEL_OLD)
        setpriority(PRIO_PROCESS, 0, state.old_nice);
    else
        state.delays.standing =
            is_kept_from_children && raise_nice() ? PRIORITY_RAISED : PRIORITY_REFUSED;
}

void priority_hold(void)
{
    if (state.holders++)
        return;
    state.schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    state.old_nice = getpriority(PRIO_PROCESS, 0);
    if (state.old_nice > 0 || (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) != SCHED_OTHER)
        state.delays.standing = PRIORITY_CHOSEN;
    set_level(LEVEL_HIGH);
    state.round = state.window = read_times();
}

void priority_wake_promptly(void)
{
    /* The kernel's struct sched_attr, which only the newest C libraries declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes;
    if (state.delays.standing == PRIORITY_RAISED &&
        syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0) {
        attributes.slice_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void priority_release(void)
{
    if (--state.holders)
        return;
    /* In a crowd, what is left to do would never get done at the old priority. */
    priority_begin_slow_work(true);
    scope_close(&state.schedstat_fd);
}

bool priority_start_helper(pthread_t *thread, void *(*work)(void *), void *context)
{
    int policy = sched_getscheduler(0);
    struct sched_param parameters = { 0 };
    sched_getparam(0, &parameters);
    /* Taking the flag back needs CAP_SYS_NICE. */
    if (sched_setscheduler(0, policy & ~SCHED_RESET_ON_FORK, &parameters) < 0 &&
        getpriority(PRIO_PROCESS, 0) < 0)
        return false;
    bool is_started = pthread_create(thread, NULL, work, context) == 0;
    sched_setscheduler(0, policy, &parameters);
    return is_started;
}

static bool is_crowded(void)
{
    return clock_monotonic_ns() < state.crowded_until_ns;
}

static void set_level_for_rounds(void)
{
    bool needs_realtime = state.may_be_realtime && is_crowded() && !state.is_greedy;
    set_level(needs_realtime ? LEVEL_REALTIME : LEVEL_HIGH);
}

void priority_allow_realtime(bool is_allowed)
{
    state.may_be_realtime = is_allowed;
    set_level_for_rounds();
}

void priority_note_round(void)
{
    struct times now = read_times();
    int64_t elapsed_ns = now.now_ns - state.round.now_ns;
    int64_t worked_ns = now.worked_ns - state.round.worked_ns;
    int64_t waited_ns = now.waited_ns - state.round.waited_ns;
    state.round = now;
    state.delays.elapsed_ns += elapsed_ns;
    state.delays.worked_ns += worked_ns;
    if (elapsed_ns > LATE_ROUND_NS) {
        state.delays.late_waiting_ns += waited_ns;
        state.delays.late_working_ns += worked_ns;
        state.delays.late_stopped_ns += MAX(0, elapsed_ns - LATE_ROUND_NS - worked_ns - waited_ns);
    }

    if (waited_ns > MAX(CROWDED_WAIT_NS, worked_ns))
        state.crowded_until_ns = now.now_ns + CROWDED_FOR_NS;
    if (now.now_ns - state.window.now_ns >= GREED_WINDOW_NS) {
        state.is_greedy =
            2 * (now.worked_ns - state.window.worked_ns) > now.now_ns - state.window.now_ns;
        state.window = now;
    }
    set_level_for_rounds();
}

void priority_begin_slow_work(bool is_idle)
{
    set_level(is_idle && !is_crowded() ? LEVEL_OLD : LEVEL_HIGH);
}

void priority_end_slow_work(void)
{
    set_level_for_rounds();
    state.round = read_times();
}

struct delays priority_take_delays(void)
{
    struct delays delays = state.delays;
    state.delays = (struct delays){ .standing = delays.standing };
    return delays;
}
