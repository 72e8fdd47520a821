/* The kernel's frames name the system call. A futex serves every purpose, so its callers decide. */
#include "analysis/wait_kind.h"

/* Further up than this, a name no longer describes the wait. */
#define TELLING_USER_FRAMES 8

struct clue {
    const char *part_of_name;
    enum wait_kind kind;
};

static const struct clue kernel_clues[] = {
    { "sys_wait4", WAIT_CHILD }, { "sys_waitid", WAIT_CHILD }, { "kernel_wait4", WAIT_CHILD },
    { "sys_vfork", WAIT_CHILD }, { "vfork_done", WAIT_CHILD }, { "kernel_clone", WAIT_CHILD },
    { "pipe_read", WAIT_PEER },  { "pipe_write", WAIT_PEER },  { "sigsuspend", WAIT_PEER },
    { "nanosleep", WAIT_SLEEP }, { "sys_flock", WAIT_LOCK },   { "fcntl_setlk", WAIT_LOCK },
    { "semtimedop", WAIT_LOCK },
};

/* The outermost match counts, since conditions and joins are built on locks. */
static const struct clue user_clues[] = {
    { "join", WAIT_PEER },           { "cond_", WAIT_OTHER },         { "condition", WAIT_OTHER },
    { "condvar", WAIT_OTHER },       { "_tstate_lock", WAIT_PEER },   { "mutex_lock", WAIT_LOCK },
    { "mutex::lock", WAIT_LOCK },    { "lll_lock_wait", WAIT_LOCK },  { "rwlock_", WAIT_LOCK },
    { "acquire_lock", WAIT_LOCK },   { "lock_contended", WAIT_LOCK }, { "lock.acquire", WAIT_LOCK },
    { "monitor::enter", WAIT_LOCK }, { "_sleep", WAIT_SLEEP },        { "::sleep", WAIT_SLEEP },
    { "simplequeue", WAIT_OTHER },
};

static const struct clue *find_clue(const struct clue *clues, size_t count, const char *name)
{
    for (const struct clue *clue = clues; clue < clues + count; clue++)
        if (strcasestr(name, clue->part_of_name))
            return clue;
    return NULL;
}

static bool has_state(const struct profile *profile, const struct sample *sample, const char *state)
{
    const char *label = profile_label(profile, sample->labels, LABEL_STATE);
    return label && strcmp(label, state) == 0;
}

bool sample_is_blocked(const struct profile *profile, const struct sample *sample)
{
    return has_state(profile, sample, "sleeping") || has_state(profile, sample, "disk");
}

bool sample_is_queued(const struct profile *profile, const struct sample *sample)
{
    return has_state(profile, sample, "runnable");
}

static enum wait_kind kind_of_futex(const struct profile *profile, struct stack user_frames)
{
    enum wait_kind kind = WAIT_OTHER;
    size_t seen = 0;
    for (size_t i = user_frames.len; i-- > 0 && seen < TELLING_USER_FRAMES;) {
        const struct frame *frame = profile_frame(profile, user_frames.frames[i]);
        const struct clue *clue =
            find_clue(user_clues, ARRAY_LEN(user_clues), profile_string(profile, frame->function));
        kind = clue ? clue->kind : kind;
        seen += !(frame->flags & (FRAME_INTERPRETER | FRAME_INLINED));
    }
    return kind;
}

enum wait_kind wait_kind_of(const struct profile *profile, const struct sample *sample)
{
    struct stack stack = profile_stack(profile, sample->stack);
    bool is_futex = false;
    for (; stack.len; stack.len--) {
        const struct frame *frame = profile_frame(profile, stack.frames[stack.len - 1]);
        if (frame->kind != FRAME_KERNEL)
            break;
        const char *name = profile_string(profile, frame->function);
        const struct clue *clue = find_clue(kernel_clues, ARRAY_LEN(kernel_clues), name);
        if (clue)
            return clue->kind;
        is_futex |= strstr(name, "futex") != NULL;
    }
    if (has_state(profile, sample, "disk"))
        return WAIT_DISK;
    return is_futex ? kind_of_futex(profile, stack) : WAIT_OTHER;
}
