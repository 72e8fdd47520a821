/* SPDX-License-Identifier: MIT */
/*
 * Tells hotwalk what a C or C++ program is doing. Copy this file; there is nothing to link, except
 * that glibc before 2.34 needs -pthread. Without a recorder a span costs a load and a branch.
 *
 * Any thread, file and shared library may call these, but no signal handler. Texts are copied, and
 * cut to 255 bytes. errno is kept. With HOTWALK_DISABLE defined, or anywhere but on 64-bit Linux,
 * they are empty.
 */
#ifndef HOTWALK_H
#define HOTWALK_H

/* Under `hotwalk record --paused`, record this process from here to there. */
static __inline void hotwalk_start(void);
static __inline void hotwalk_stop(void);

/* A named stretch of this thread. Spans nest, and the end closes the innermost. */
static __inline void hotwalk_span_begin(const char *name);
static __inline void hotwalk_span_end(void);
/* Adds an attribute to the innermost span. */
static __inline void hotwalk_span_attribute(const char *key, const char *value);

/* A moment on the timeline. */
static __inline void hotwalk_mark(const char *name);

/* Labels this thread's samples from now on. A NULL value removes it; an empty key is ignored. */
static __inline void hotwalk_label(const char *key, const char *value);

#ifdef __cplusplus
namespace hotwalk
{
/* A span that ends with its scope: `hotwalk::span checkout("checkout");` */
class span
{
  public:
    explicit span(const char *name)
    {
        hotwalk_span_begin(name);
    }
    ~span()
    {
        hotwalk_span_end();
    }

  private:
    span(const span &);
    span &operator=(const span &);
};
} /* namespace hotwalk */
#endif

/* The rest is private. hotwalk's bpf/abi/client.h describes the protocol. */

#if defined(HOTWALK_DISABLE) || !defined(__linux__) || !defined(__LP64__) || !defined(__GNUC__)

/* clang-format off */
static __inline void hotwalk_start(void) {}
static __inline void hotwalk_stop(void) {}
static __inline void hotwalk_span_begin(const char *name) { (void)name; }
static __inline void hotwalk_span_end(void) {}
static __inline void hotwalk_span_attribute(const char *key, const char *value) { (void)key, (void)value; }
static __inline void hotwalk_mark(const char *name) { (void)name; }
static __inline void hotwalk_label(const char *key, const char *value) { (void)key, (void)value; }
/* clang-format on */

#else

/* The program's own choice of warnings is not meant for what follows. */
#pragma GCC system_header

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define HOTWALK_SLOW_ static __attribute__((noinline, unused))

enum {
    HOTWALK_ASK_,
    HOTWALK_BEGIN_,
    HOTWALK_UPDATE_,
    HOTWALK_END_,
    HOTWALK_MARK_,
    HOTWALK_START_,
    HOTWALK_STOP_,

    HOTWALK_PRCTL_ = 0x686f7431,
    HOTWALK_MAGIC_ = 0x31746f68,
    HOTWALK_MAILBOX_SIZE_ = 4096,
    HOTWALK_MAILBOX_ROOM_ = 65536,
    HOTWALK_RECEIPTS_ = 511,
    HOTWALK_MAX_TEXT_ = 255,
    HOTWALK_TEXTS_SIZE_ = 1008,
    HOTWALK_LABELS_SIZE_ = HOTWALK_TEXTS_SIZE_ - HOTWALK_MAX_TEXT_ - 2,
    HOTWALK_MAX_DEPTH_ = 64,
    HOTWALK_ASK_EVERY_ = 256
};

/* One for the whole process, whichever library made it. */
struct hotwalk_root_ {
    uint64_t knock, receipts[HOTWALK_RECEIPTS_]; /* the mailbox, which only a recorder writes */
    char unused[HOTWALK_MAILBOX_ROOM_ - HOTWALK_MAILBOX_SIZE_];
    uint64_t dismissed_knock;
    uint32_t libc, thread_key;
    uint64_t for_python[2], own_cache_line[12];
    uint64_t serial, open_spans, event_count;
};

struct hotwalk_context_ {
    uint32_t magic;
    uint16_t size, lacks_labels;
    uint64_t span;
    char texts[HOTWALK_TEXTS_SIZE_];
};

struct hotwalk_event_ {
    uint64_t span, parent;
    char texts[HOTWALK_TEXTS_SIZE_];
};

struct hotwalk_thread_ {
    struct hotwalk_context_ *shown; /* one of the two, while the other is rewritten */
    struct hotwalk_context_ contexts[2];
    size_t depth, labels_size;
    uint16_t lacks_labels;
    char labels[HOTWALK_LABELS_SIZE_];
    struct {
        uint64_t id;
        char name[HOTWALK_MAX_TEXT_ + 1];
    } spans[HOTWALK_MAX_DEPTH_];
};

#ifdef __cplusplus
extern "C" {
#endif
/* Strict C hides libc's own declaration, and the wrappers that would be used in its place. */
extern long hotwalk_syscall_(long number, ...) __asm__("syscall");
extern __attribute__((visibility("hidden"))) struct hotwalk_root_ *hotwalk_root_v1_;
__attribute__((weak, visibility("hidden"))) struct hotwalk_root_ *hotwalk_root_v1_;
#ifdef __cplusplus
}
#endif

static __inline int hotwalk_is_recorded_(void)
{
    struct hotwalk_root_ *root = hotwalk_root_v1_;
    return __builtin_expect(root && __atomic_load_n(&root->knock, __ATOMIC_RELAXED) !=
                                        __atomic_load_n(&root->dismissed_knock, __ATOMIC_RELAXED),
                            0);
}

static __inline uint64_t hotwalk_next_serial_(void)
{
    return __atomic_add_fetch(&hotwalk_root_v1_->serial, 1, __ATOMIC_RELAXED);
}

/* The kernel knows no such prctl, but a recorder sees it. */
static __inline void hotwalk_call_(int kind, uint64_t serial, const void *event, size_t size)
{
    hotwalk_syscall_(SYS_prctl, (long)HOTWALK_PRCTL_, kind | size << 8, hotwalk_root_v1_, event,
                     serial);
}

/* Whether a recorder answers the call. It does so with SIGURG, which is taken here. */
HOTWALK_SLOW_ int hotwalk_is_answered_(int kind, uint64_t serial)
{
    const uint64_t sigurg = 1 << (23 - 1);
    const long block = 0, set = 2;
    long patience[2] = { 0, 0 };
    uint64_t mask;
    int is_answered;
    /* A real-time kernel sends it late. That is worth waiting for once a recorder has been here. */
    if (__atomic_load_n(&hotwalk_root_v1_->knock, __ATOMIC_RELAXED))
        patience[1] = 1000000;
    if (hotwalk_syscall_(SYS_rt_sigprocmask, block, &sigurg, &mask, sizeof(mask)) != 0)
        return 0;
    hotwalk_call_(kind, serial, NULL, 0);
    do
        is_answered =
            hotwalk_syscall_(SYS_rt_sigtimedwait, &sigurg, NULL, patience, sizeof(mask)) > 0;
    while (!is_answered && errno == EINTR);
    hotwalk_syscall_(SYS_rt_sigprocmask, set, &mask, NULL, sizeof(mask));
    return is_answered;
}

/* Finds out whether the process is recorded. A knock that comes meanwhile is not dismissed. */
HOTWALK_SLOW_ int hotwalk_ask_(void)
{
    struct hotwalk_root_ *root = hotwalk_root_v1_;
    uint64_t knock = __atomic_load_n(&root->knock, __ATOMIC_RELAXED);
    int is_recorded = hotwalk_is_answered_(HOTWALK_ASK_, hotwalk_next_serial_());
    __atomic_store_n(&root->dismissed_knock, is_recorded ? ~(uint64_t)0 : knock, __ATOMIC_RELAXED);
    return is_recorded;
}

/* Copies a text with its NUL, cut between two characters. Returns the size of the copy. */
HOTWALK_SLOW_ size_t hotwalk_copy_(char *to, const char *text)
{
    size_t size = 0;
    for (; text && text[size] && size < HOTWALK_MAX_TEXT_; size++)
        to[size] = text[size];
    while (size > HOTWALK_MAX_TEXT_ - 3 && (text[size] & 0xc0) == 0x80)
        size--;
    to[size] = '\0';
    return size + 1;
}

/* An event has the labels of `thread` or an attribute, or neither. */
HOTWALK_SLOW_ void hotwalk_send_(int kind, uint64_t span, uint64_t parent, const char *name,
                                 const struct hotwalk_thread_ *thread, const char *key,
                                 const char *value)
{
    struct hotwalk_event_ event;
    size_t size = hotwalk_copy_(event.texts, name);
    uint64_t count = __atomic_add_fetch(&hotwalk_root_v1_->event_count, 1, __ATOMIC_RELAXED);
    event.span = span;
    event.parent = parent;
    if (thread) {
        memcpy(event.texts + size, thread->labels, thread->labels_size);
        size += thread->labels_size;
    }
    event.texts[size++] = '\0';
    if (key) {
        size += hotwalk_copy_(event.texts + size, key);
        size += hotwalk_copy_(event.texts + size, value);
    }
    hotwalk_call_(kind, hotwalk_next_serial_(), &event, sizeof(event) - sizeof(event.texts) + size);
    /* A recorder does not say goodbye. */
    if (count % HOTWALK_ASK_EVERY_ == 0)
        hotwalk_ask_();
}

/* Returns once the recorder has done it, or has gone, or after about 5 s. */
HOTWALK_SLOW_ void hotwalk_request_(int kind)
{
    int saved_errno = errno;
    /* Forked processes share the mailbox. */
    uint64_t serial = hotwalk_next_serial_() + hotwalk_syscall_(SYS_getpid) * 2654435761UL;
    const uint64_t *receipt = &hotwalk_root_v1_->receipts[serial % HOTWALK_RECEIPTS_];
    const long pause[2] = { 0, 50000 };
    int round = 1, is_heard = hotwalk_is_answered_(kind, serial);
    for (; is_heard && round < 50000 && __atomic_load_n(receipt, __ATOMIC_RELAXED) != serial;
         round++) {
        hotwalk_syscall_(SYS_nanosleep, pause, NULL);
        is_heard = round % 1000 != 0 || hotwalk_ask_();
    }
    if (!is_heard)
        hotwalk_ask_();
    errno = saved_errno;
}

/* NULL if the thread has none and `creates` is 0, or without memory. */
HOTWALK_SLOW_ struct hotwalk_thread_ *hotwalk_own_thread_(int creates)
{
    struct hotwalk_root_ *root = hotwalk_root_v1_;
    void *thread = root && root->libc ? pthread_getspecific(root->thread_key) : NULL;
    if (!thread && creates && root && root->libc) {
        thread = calloc(1, sizeof(struct hotwalk_thread_));
        if (thread && pthread_setspecific(root->thread_key, thread) != 0) {
            free(thread);
            thread = NULL;
        }
    }
    return (struct hotwalk_thread_ *)thread;
}

/* The innermost span that there was room for, or 0. */
static __inline uint64_t hotwalk_innermost_(const struct hotwalk_thread_ *thread, const char **name)
{
    size_t depth = thread->depth < HOTWALK_MAX_DEPTH_ ? thread->depth : HOTWALK_MAX_DEPTH_;
    *name = depth ? thread->spans[depth - 1].name : "";
    return depth ? thread->spans[depth - 1].id : 0;
}

/* A sample may come between any two instructions, so the context changes with one store. */
HOTWALK_SLOW_ void hotwalk_show_(struct hotwalk_thread_ *thread)
{
    struct hotwalk_context_ *next = &thread->contexts[thread->shown == thread->contexts];
    const char *name;
    size_t size;
    next->magic = HOTWALK_MAGIC_;
    next->lacks_labels = thread->lacks_labels;
    next->span = hotwalk_innermost_(thread, &name);
    size = hotwalk_copy_(next->texts, name);
    memcpy(next->texts + size, thread->labels, thread->labels_size);
    next->size = (uint16_t)(size + thread->labels_size);
    __atomic_store_n(&thread->shown, next, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

HOTWALK_SLOW_ void hotwalk_begin_(const char *name)
{
    int saved_errno = errno;
    struct hotwalk_thread_ *thread = hotwalk_own_thread_(1);
    if (thread && thread->depth < HOTWALK_MAX_DEPTH_) {
        const char *outer_name;
        uint64_t id = hotwalk_next_serial_();
        hotwalk_send_(HOTWALK_BEGIN_, id, hotwalk_innermost_(thread, &outer_name), name, thread,
                      NULL, NULL);
        thread->spans[thread->depth].id = id;
        hotwalk_copy_(thread->spans[thread->depth].name, name);
    } else {
        /* So that the recorder counts it as lost. */
        hotwalk_send_(HOTWALK_BEGIN_, 0, 0, NULL, NULL, NULL, NULL);
    }
    if (thread) {
        thread->depth++;
        __atomic_add_fetch(&hotwalk_root_v1_->open_spans, 1, __ATOMIC_RELAXED);
        hotwalk_show_(thread);
    }
    errno = saved_errno;
}

HOTWALK_SLOW_ void hotwalk_end_(void)
{
    int saved_errno = errno;
    struct hotwalk_thread_ *thread = hotwalk_own_thread_(0);
    if (!thread || !thread->depth)
        return;
    thread->depth--;
    __atomic_sub_fetch(&hotwalk_root_v1_->open_spans, 1, __ATOMIC_RELAXED);
    hotwalk_show_(thread);
    if (thread->depth < HOTWALK_MAX_DEPTH_)
        hotwalk_send_(HOTWALK_END_, thread->spans[thread->depth].id, 0, NULL, NULL, NULL, NULL);
    errno = saved_errno;
}

HOTWALK_SLOW_ void hotwalk_note_(int kind, const char *name, const char *key, const char *value)
{
    int saved_errno = errno;
    struct hotwalk_thread_ *thread = hotwalk_own_thread_(0);
    const char *span_name;
    uint64_t span = thread ? hotwalk_innermost_(thread, &span_name) : 0;
    if (kind == HOTWALK_MARK_ || (span && thread->depth <= HOTWALK_MAX_DEPTH_))
        hotwalk_send_(kind, span, 0, name, key ? NULL : thread, key, value);
    errno = saved_errno;
}

static __inline void hotwalk_remove_label_(struct hotwalk_thread_ *thread, const char *key)
{
    char *pair = thread->labels, *end = pair + thread->labels_size;
    while (pair < end) {
        char *value = pair + strlen(pair) + 1, *next = value + strlen(value) + 1;
        if (strcmp(pair, key) == 0) {
            memmove(pair, next, (size_t)(end - next));
            thread->labels_size -= (size_t)(next - pair);
            return;
        }
        pair = next;
    }
}

HOTWALK_SLOW_ void hotwalk_set_label_(const char *key, const char *value)
{
    int saved_errno = errno;
    struct hotwalk_thread_ *thread = hotwalk_own_thread_(1);
    char pair[2 * (HOTWALK_MAX_TEXT_ + 1)];
    size_t size = hotwalk_copy_(pair, key);
    errno = saved_errno;
    if (!thread)
        return;
    hotwalk_remove_label_(thread, pair);
    size += hotwalk_copy_(pair + size, value);
    if (value && size <= sizeof(thread->labels) - thread->labels_size) {
        memcpy(thread->labels + thread->labels_size, pair, size);
        thread->labels_size += size;
    } else if (value) {
        thread->lacks_labels = 1;
    }
    hotwalk_show_(thread);
}

/* Symbols do not reach across every kind of library, but the list of mappings does. */
static __inline struct hotwalk_root_ *hotwalk_find_root_(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[256];
    uintptr_t addr = 0;
    while (maps && !addr && fgets(line, sizeof(line), maps))
        if (strstr(line, "  /memfd:hotwalk-1 (deleted)\n"))
            addr = strtoul(line, NULL, 16);
    if (maps)
        fclose(maps);
    return (struct hotwalk_root_ *)addr;
}

static __inline struct hotwalk_root_ *hotwalk_make_root_(void)
{
    const long readable = 1, writable = 2, shared = 1, copied = 2, fixed = 16, anonymous = 32;
    const long sealable_and_close_on_exec = 3, not_executable = 8, add_seals = 1033, shrinking = 2;
    long addr = hotwalk_syscall_(SYS_mmap, 0L, sizeof(struct hotwalk_root_), readable | writable,
                                 copied | anonymous, -1L, 0L);
    long fd;
    if (addr == -1)
        return NULL;
    fd = hotwalk_syscall_(SYS_memfd_create, "hotwalk-1",
                          sealable_and_close_on_exec | not_executable);
    if (fd < 0)
        fd = hotwalk_syscall_(SYS_memfd_create, "hotwalk-1", sealable_and_close_on_exec);
    /* Without the file, only a recorder that is there already is heard. */
    if (fd >= 0 && hotwalk_syscall_(SYS_write, fd, addr, (long)HOTWALK_MAILBOX_SIZE_) > 0 &&
        hotwalk_syscall_(SYS_fcntl, fd, add_seals, shrinking) == 0)
        hotwalk_syscall_(SYS_mmap, addr, (long)HOTWALK_MAILBOX_ROOM_, readable, shared | fixed, fd,
                         0L);
    if (fd >= 0)
        hotwalk_syscall_(SYS_close, fd);
    return (struct hotwalk_root_ *)addr;
}

static __inline void hotwalk_after_fork_(void)
{
    int saved_errno = errno;
    if (hotwalk_is_recorded_())
        hotwalk_ask_();
    errno = saved_errno;
}

/* Runs before the other constructors of its program or library, so no span is too early. */
static __attribute__((constructor(101))) void hotwalk_connect_(void)
{
    int saved_errno = errno;
    struct hotwalk_root_ *root;
    pthread_key_t key;
    if (hotwalk_root_v1_)
        return;
    root = hotwalk_find_root_();
    hotwalk_root_v1_ = root = root ? root : hotwalk_make_root_();
    /* The destructor is libc's, since this library may be unloaded. */
    if (root && !root->libc && pthread_key_create(&key, free) == 0) {
        root->thread_key = key;
#ifdef __GLIBC__
        root->libc = 1;
#else
        root->libc = 2;
#endif
    }
    if (root) {
        pthread_atfork(NULL, NULL, hotwalk_after_fork_);
        hotwalk_ask_();
    }
    errno = saved_errno;
}

static __inline void hotwalk_start(void)
{
    if (hotwalk_is_recorded_())
        hotwalk_request_(HOTWALK_START_);
}

static __inline void hotwalk_stop(void)
{
    if (hotwalk_is_recorded_())
        hotwalk_request_(HOTWALK_STOP_);
}

static __inline void hotwalk_span_begin(const char *name)
{
    if (hotwalk_is_recorded_())
        hotwalk_begin_(name);
}

/* A span that was begun under a recorder is closed even if that has gone. */
static __inline void hotwalk_span_end(void)
{
    struct hotwalk_root_ *root = hotwalk_root_v1_;
    if (__builtin_expect(root && __atomic_load_n(&root->open_spans, __ATOMIC_RELAXED), 0))
        hotwalk_end_();
}

static __inline void hotwalk_span_attribute(const char *key, const char *value)
{
    if (hotwalk_is_recorded_() && key)
        hotwalk_note_(HOTWALK_UPDATE_, NULL, key, value);
}

static __inline void hotwalk_mark(const char *name)
{
    if (hotwalk_is_recorded_())
        hotwalk_note_(HOTWALK_MARK_, name, NULL, NULL);
}

/* Labels are kept without a recorder too, since one may come later. */
static __inline void hotwalk_label(const char *key, const char *value)
{
    /* In the protocol, an empty key ends the labels. */
    if (key && *key)
        hotwalk_set_label_(key, value);
}

#undef HOTWALK_SLOW_

#endif
#endif
