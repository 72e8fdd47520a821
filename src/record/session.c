/* Waits on the recorder, the command, the clock and signals, and ends the command when it must. */
#include "record/session.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/identity.h"
#include "kernel/priority.h"
#include "process/procfs.h"
#include "record/client_requests.h"

#define EXIT_POLL_NS (10 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
/* Descendants that outlive the command are followed while they work; a daemon must not hold us. */
#define MAX_IDLE_NS (200 * NS_PER_MS)
#define MAX_LINGER_NS (5 * NS_PER_SECOND)

struct session {
    struct recorder *recorder;
    const struct session_options *options;
    struct session_result *result;
    int signal_fd;
    struct running_command launch;
    struct client_requests requests;
    int64_t start_ns, progress_ns;
    int64_t resume_ns; /* when the delay is over; 0 once it is */
    bool is_paused, is_over;
    struct signalfd_siginfo interruption; /* the last one; its number is 0 if there was none */
};

static sigset_t answered_signals(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        sigaddset(&set, numbers[i]);
    /* Under nohup, a hang-up is not meant for us. */
    struct sigaction action;
    if (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        sigdelset(&set, SIGHUP);
    return set;
}

void session_hold_signals(void)
{
    command_remember_inheritance();
    sigset_t set = answered_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
    identity_accept_invokers_signals();
    /* While this is ignored, a command's status is lost. */
    signal(SIGCHLD, SIG_DFL);
    /* A closed pipe on standard error must not cost the profile. */
    signal(SIGPIPE, SIG_IGN);
}

static void follow_clients(struct session *session)
{
    if (session->options->paused && !session->is_over)
        recorder_follow_clients(session->recorder, session->is_paused);
}

static void set_paused(struct session *session, bool is_paused)
{
    session->is_paused = is_paused || session->is_over;
    session->resume_ns = 0;
    if (session->is_paused)
        recorder_pause(session->recorder);
    else
        recorder_resume(session->recorder);
    follow_clients(session);
}

static void read_signals(struct session *session)
{
    struct signalfd_siginfo info;
    while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info)) {
        if (info.ssi_signo == SIGCHLD)
            running_command_has_ended(&session->launch);
        else if (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2)
            set_paused(session, info.ssi_signo == SIGUSR2);
        else
            session->interruption = info;
    }
}

/* Does what is due, after waiting for it until `deadline_ns` at most. */
static void step(struct session *session, int64_t deadline_ns)
{
    if (session->resume_ns)
        deadline_ns = MIN(deadline_ns, session->resume_ns);
    int64_t wait_ns = MAX(0, MIN(deadline_ns - clock_monotonic_ns(), NS_PER_SECOND));
    struct pollfd sources[] = { { session->signal_fd, POLLIN },
                                { recorder_fd(session->recorder), POLLIN } };
    ppoll(sources, ARRAY_LEN(sources),
          &(struct timespec){ wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND }, NULL);
    if (sources[0].revents)
        read_signals(session);
    if (sources[1].revents)
        recorder_work(session->recorder);
    follow_clients(session);
    client_requests_answer(&session->requests);

    int64_t now_ns = clock_monotonic_ns();
    if (session->resume_ns && now_ns >= session->resume_ns)
        set_paused(session, false);
    const struct session_options *options = session->options;
    if (options->progress && !session->is_over &&
        now_ns - session->progress_ns >= PROGRESS_INTERVAL_NS) {
        struct sample_counts counts = recorder_account(session->recorder);
        options->progress(options->context, now_ns - session->start_ns, session->is_paused,
                          &counts);
        session->progress_ns = now_ns;
    }
}

/* A number that changes whenever one of the processes uses the CPU; 0 if none is left. */
static uint64_t activity(const struct session *session, bool *is_ready_to_run)
{
    AUTO(vec_release) vec_u32 pids = { 0 };
    running_command_list_processes(&session->launch, &pids);
    uint64_t sum = 0;
    struct proc_stat stat;
    vec_for_each(pid, &pids) {
        if (procfs_read_stat(*pid, &stat)) {
            sum += *pid + stat.cpu_ticks;
            *is_ready_to_run |= stat.state == 'R';
        }
    }
    return sum;
}

static void follow_descendants(struct session *session, int64_t deadline_ns)
{
    if (deadline_ns == INT64_MAX)
        deadline_ns = clock_monotonic_ns() + MAX_LINGER_NS;
    int64_t active_ns = 0;
    for (uint64_t before = 0; !session->interruption.ssi_signo;) {
        bool is_ready_to_run = false;
        uint64_t now = activity(session, &is_ready_to_run);
        int64_t now_ns = clock_monotonic_ns();
        if (now != before || is_ready_to_run)
            active_ns = now_ns;
        session->result->has_survivors = now;
        if (!now || now_ns - active_ns > MAX_IDLE_NS)
            return;
        if (now_ns >= deadline_ns) {
            session->result->left_processes = true;
            return;
        }
        before = now;
        step(session, now_ns + EXIT_POLL_NS);
    }
}

static enum session_end record_until_end(struct session *session, bool has_command)
{
    const struct session_options *options = session->options;
    int64_t deadline_ns = options->duration_ns
                              ? session->start_ns + options->delay_ns + options->duration_ns
                              : INT64_MAX;
    for (int64_t due_ns = 0;; step(session, due_ns ? MIN(due_ns, deadline_ns) : deadline_ns)) {
        if (session->interruption.ssi_signo)
            return SESSION_INTERRUPTED;
        if (options->companion)
            due_ns = options->companion(options->context, &session->launch);
        if (due_ns == COMPANION_GIVES_UP)
            return SESSION_TIME_UP;
        if (session->launch.has_ended && due_ns == COMPANION_DONE) {
            follow_descendants(session, deadline_ns);
            return session->interruption.ssi_signo ? SESSION_INTERRUPTED : SESSION_TARGET_ENDED;
        }
        if (clock_monotonic_ns() >= deadline_ns)
            return SESSION_TIME_UP;
        /* A command that only sets the time is cut short by this, as it is by -d. */
        if (recorder_target_ended(session->recorder))
            return has_command ? SESSION_TIME_UP : SESSION_TARGET_ENDED;
    }
}

/* Sends the signal, or none for 0, and waits out the grace period or the next interruption. */
static bool ends_after(struct session *session, int number)
{
    bool is_left = running_command_signal(&session->launch, number);
    session->interruption.ssi_signo = 0;
    int64_t deadline_ns = clock_monotonic_ns() + LAUNCH_GRACE_NS;
    while (is_left && !session->interruption.ssi_signo && clock_monotonic_ns() < deadline_ns) {
        step(session, MIN(deadline_ns, clock_monotonic_ns() + EXIT_POLL_NS));
        is_left = running_command_signal(&session->launch, 0);
        /* A shell's background jobs ignore Ctrl-C, so there is no point in waiting for them. */
        if (number != SIGTERM && number != SIGKILL && session->launch.has_ended)
            break;
    }
    return !is_left;
}

static void end_command(struct session *session)
{
    /* The terminal has sent its Ctrl-C to the command too. Anyone else's is ours to pass on. */
    const struct signalfd_siginfo cause = session->interruption;
    bool has_heard = cause.ssi_code == SI_KERNEL && !session->launch.has_own_group;
    if (cause.ssi_signo && cause.ssi_signo != SIGTERM &&
        ends_after(session, has_heard ? 0 : (int)cause.ssi_signo))
        return;
    if (!ends_after(session, SIGTERM))
        ends_after(session, SIGKILL);
    /* One that is stuck in the kernel is left there, rather than the profile. */
    if (!session->launch.has_ended)
        session->launch.wait_status = SIGKILL;
}

int session_record(struct recorder *recorder, const struct command *command,
                   const struct session_options *options, struct session_result *result,
                   struct error *err)
{
    session_hold_signals();
    sigset_t signals = answered_signals();
    AUTO_CLOSE int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signal_fd < 0) {
        error_format_errno(err, "cannot wait for signals");
        return error_remedy(err, "raise the limit on open files with 'ulimit -n'");
    }
    *result = (struct session_result){ 0 };
    struct session session = {
        .recorder = recorder,
        .options = options,
        .result = result,
        .signal_fd = signal_fd,
        .requests = { recorder },
    };
    if (command)
        recorder_prepare_for_command(recorder, command);
    client_requests_begin(&session.requests, options->paused);
    priority_allow_realtime(true);
    set_paused(&session, options->paused || options->delay_ns);
    session.start_ns = clock_monotonic_ns();
    if (options->delay_ns && !options->paused)
        session.resume_ns = session.start_ns + options->delay_ns;

    /* A Ctrl-C that came before the command is not to start it. */
    read_signals(&session);
    bool starts_command = command && !session.interruption.ssi_signo;
    struct running_command *launch = &session.launch;
    int status = starts_command ? running_command_start(launch, recorder, command, err) : 0;
    if (launch->start_ns)
        session.start_ns = launch->start_ns;
    if (status == 0)
        result->end = record_until_end(&session, starts_command);
    if (command && !starts_command)
        launch->wait_status = (int)session.interruption.ssi_signo;
    session.is_over = true;
    recorder_end_session(recorder);
    set_paused(&session, true);
    client_requests_end(&session.requests);
    if (launch->start_ns && result->end != SESSION_TARGET_ENDED)
        end_command(&session);
    result->wait_status = launch->wait_status;
    result->exec_errno = launch->exec_errno;
    if (command && recorder_options(recorder)->target.commands)
        recorder_end_command(recorder,
                             launch->start_ns && !launch->exec_errno ? &launch->usage : NULL);
    priority_allow_realtime(false);
    return status;
}
