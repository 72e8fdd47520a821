/* Starts a command's process, and holds it on a socket until the recording is ready for it. */
#include "process/command.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/identity.h"
#include "base/scope.h"
#include "base/text.h"
#include "process/invoker.h"
#include "process/launcher.h"
#include "process/preload.h"
#include "process/preload_obstacle.h"

static struct {
    bool is_known;
    sigset_t blocked, ignored;
    struct rlimit descriptors;
} inherited;

void command_remember_inheritance(void)
{
    if (inherited.is_known)
        return;
    inherited.is_known = true;
    sigprocmask(SIG_BLOCK, NULL, &inherited.blocked);
    getrlimit(RLIMIT_NOFILE, &inherited.descriptors);
    struct sigaction action;
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inherited.ignored, number);
}

static void restore_inheritance(void)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, sigismember(&inherited.ignored, number) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
    setrlimit(RLIMIT_NOFILE, &inherited.descriptors);
}

static bool redirect(const struct command *command)
{
    if (command->quiet) {
        int null = open("/dev/null", O_RDWR | O_CLOEXEC);
        return null >= 0 && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
               (!command->hides_errors || dup2(null, STDERR_FILENO) >= 0);
    }
    return !command->stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

static bool place(const struct command *command)
{
    if (command->has_own_group && setpgid(0, 0) < 0)
        return false;
    if (!command->is_bound)
        return true;
    size_t size = CPU_ALLOC_SIZE(command->cpu + 1);
    AUTO_FREE cpu_set_t *cpus = alloc_zeroed(size, 1);
    CPU_SET_S(command->cpu, size, cpus);
    return sched_setaffinity(0, size, cpus) == 0;
}

static bool become(const struct identity *user)
{
    /* Capabilities that were granted to hotwalk are not the command's. */
    if (!user)
        return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0;
    return setgroups(user->groups.len, user->groups.items) == 0 && setgid(user->gid) == 0 &&
           setuid(user->uid) == 0;
}

/* Sent to the waiting process. Its arguments and its environment follow, each ending in a NUL. */
struct order {
    struct command command; /* whose argv means nothing there */
    size_t word_count, text_size;
};

static bool receive(int channel, void *bytes, size_t size)
{
    return recv(channel, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

__attribute__((noreturn)) static void run_child(int channel)
{
    struct order order;
    if (!receive(channel, &order, sizeof(order)))
        _exit(EXIT_FAILURE);
    char *text = alloc_zeroed(order.text_size, 1);
    if (!receive(channel, text, order.text_size))
        _exit(EXIT_FAILURE);
    VEC(char *) strings = { 0 };
    for (char *next = text; next < text + order.text_size; next += strlen(next) + 1) {
        vec_push(&strings, next);
        if (strings.len == order.word_count)
            vec_push(&strings, NULL);
    }
    vec_push(&strings, NULL);

    restore_inheritance();
    if (strings.items[0] && redirect(&order.command) && place(&order.command) &&
        become(order.command.as_root ? NULL : identity_of_invoker())) {
        environ = strings.items + order.word_count + 1;
        execvp(strings.items[0], strings.items);
    }
    int failure = errno;
    send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

static size_t add_strings(struct buffer *text, char *const *strings)
{
    size_t count = 0;
    for (; strings[count]; count++)
        buffer_add(text, strings[count], strlen(strings[count]) + 1);
    return count;
}

static void add_variables(struct buffer *text, char *const *variables,
                          const struct preload *preload)
{
    const char *earlier = NULL;
    for (; *variables; variables++) {
        if (preload && text_starts_with(*variables, "LD_PRELOAD="))
            earlier = *variables + strlen("LD_PRELOAD=");
        else
            buffer_add(text, *variables, strlen(*variables) + 1);
    }
    AUTO_FREE char *variable = preload ? preload_variable(preload, earlier) : NULL;
    if (variable)
        buffer_add(text, variable, strlen(variable) + 1);
}

static void write_order(struct buffer *out, const struct command *command, char *const *variables,
                        const struct preload *preload)
{
    struct order order = { .command = *command };
    vec_resize(out, sizeof(order));
    order.word_count = add_strings(out, command->argv);
    add_variables(out, variables, preload);
    order.text_size = out->len - sizeof(order);
    memcpy(out->items, &order, sizeof(order));
}

int command_prepare(bool is_repeated, struct error *err)
{
    command_remember_inheritance();
    return launcher_start(run_child, is_repeated, err);
}

void command_finish(void)
{
    launcher_stop();
}

/* The file that execvp will most likely choose. */
static char *find_executable(const char *name, char *const *variables)
{
    if (strchr(name, '/'))
        return alloc_string(name);
    const char *folders = "/bin:/usr/bin";
    for (; *variables; variables++)
        if (text_starts_with(*variables, "PATH="))
            folders = *variables + strlen("PATH=");
    for (;; folders++) {
        int length = (int)strcspn(folders, ":");
        AUTO_FREE char *path = alloc_printf("%.*s%s%s", length, folders, length ? "/" : "", name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111))
            return take_pointer(path);
        folders += length;
        if (!*folders)
            return NULL;
    }
}

/* The command's variables: ours, or the invoker's, which `environment` then holds. */
static char **variables_of(const struct command *command, struct environment *environment)
{
    if (command->as_root || !identity_of_invoker())
        return environ;
    environment_of_invoker(environment);
    return environment->variables.items;
}

char *command_find_executable(const struct command *command)
{
    AUTO(environment_free) struct environment environment = { 0 };
    return find_executable(command->argv[0], variables_of(command, &environment));
}

int child_start(struct child *child, const struct command *command, const struct preload *preload,
                struct error *err)
{
    *child = (struct child){ .channel = -1 };
    const struct identity *user = command->as_root ? NULL : identity_of_invoker();
    AUTO(environment_free) struct environment environment = { 0 };
    char **variables = variables_of(command, &environment);
    child->executable = find_executable(command->argv[0], variables);
    if (user && !environment.is_recovered)
        vec_push(
            &child->notices,
            alloc_printf("the environment that you gave to sudo cannot be recovered, so %s runs in "
                         "sudo's; to pass yours, use 'sudo -E env \"PATH=$PATH\" hotwalk ...'",
                         child->executable ? child->executable : command->argv[0]));
    enum preload_obstacle obstacle = preload && child->executable
                                         ? preload_obstacle_of(child->executable, user)
                                         : PRELOAD_UNHINDERED;
    if (obstacle && preload_is_essential(preload))
        vec_push(&child->notices, preload_obstacle_notice(obstacle, child->executable));

    write_order(&child->order, command, variables, obstacle == PRELOAD_32_BIT ? NULL : preload);
    int ends[2] = { -1, -1 };
    child->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0
                     ? -1
                     : launcher_launch(ends[1]);
    child->channel = ends[0];
    scope_close(&ends[1]);
    if (child->pid >= 0)
        return 0;
    error_format_errno(err, "cannot start a process for %s", command->argv[0]);
    return error_remedy(err, "raise the limits with 'ulimit -n' and 'ulimit -u'");
}

int child_release(struct child *child)
{
    for (size_t sent = 0; sent < child->order.len;) {
        ssize_t more = TEMP_FAILURE_RETRY(
            send(child->channel, child->order.items + sent, child->order.len - sent, MSG_NOSIGNAL));
        if (more < 0)
            return errno;
        sent += (size_t)more;
    }
    int failure = 0;
    /* A successful exec closes the other end. */
    return TEMP_FAILURE_RETRY(read(child->channel, &failure, sizeof(failure))) == sizeof(failure)
               ? failure
               : 0;
}

void child_free(struct child *child)
{
    scope_close(&child->channel);
    child->channel = -1;
    buffer_free(&child->order);
    free(take_pointer(child->executable));
    vec_for_each(notice, &child->notices)
        free(*notice);
    vec_free(&child->notices);
}

void command_describe(char *const *argv, struct buffer *text)
{
    for (char *const *word = argv; *word; word++) {
        bool quoted = !**word || strpbrk(*word, " \t\n'\"\\$`;&|<>()*?[]{}#~!");
        buffer_printf(text, "%s%s", word == argv ? "" : " ", quoted ? "'" : "");
        for (const char *c = *word; *c; c++) {
            if (*c == '\'')
                buffer_add_text(text, "'\\'");
            buffer_add_char(text, *c);
        }
        if (quoted)
            buffer_add_char(text, '\'');
    }
}
