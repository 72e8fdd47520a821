/*
 * Threads that wait for one another.
 *   locks parked      each kind of lock has a sleeping holder and a waiter
 *   locks deadlock    two threads take two locks in opposite orders
 *   locks twice       two threads each wait for a lock that names them as its owner
 *   locks shared      a child waits for a lock that its parent holds
 *   locks contend N   threads pass one lock round, and print for how long each was waited for
 *   locks signal N    one thread signals a condition N times to another
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, noipa))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum {
    FUTEX_WAIT_PRIVATE = 128,
};

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void take_name(const char *role, const char *subject)
{
    char name[16];
    snprintf(name, sizeof(name), "%s%s", role, subject);
    prctl(PR_SET_NAME, name);
}

static pthread_t start(void *(*body)(void *), const void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument))
        abort();
    return thread;
}

static pthread_mutex_t plain_lock, timed_lock, recursive_lock, checking_lock, robust_lock,
    inherit_lock, lock_table[4], condition_lock;
static pthread_rwlock_t written_lock, rewritten_lock, read_lock;
static pthread_cond_t condition;
static sem_t semaphore, is_held;
static pthread_barrier_t barrier;
static pthread_t parked_thread;
/* Byte for byte a glibc mutex that is held, but the C library has no part in it. */
static _Alignas(8) uint32_t lookalike[10];

static void lock_mutex(void *lock)
{
    pthread_mutex_lock(lock);
}

static void lock_mutex_for_a_day(void *lock)
{
    pthread_mutex_timedlock(lock, &(struct timespec){ time(NULL) + 86400 });
}

static void lock_to_read(void *lock)
{
    pthread_rwlock_rdlock(lock);
}

static void lock_to_write(void *lock)
{
    pthread_rwlock_wrlock(lock);
}

static void lock_stream(void *unused)
{
    flockfile(stderr);
}

static void await_condition(void *awaited)
{
    pthread_mutex_lock(&condition_lock);
    pthread_cond_wait(awaited, &condition_lock);
}

static void await_semaphore(void *awaited)
{
    sem_wait(awaited);
}

static void await_barrier(void *awaited)
{
    pthread_barrier_wait(awaited);
}

static void note_thread(void *thread)
{
    *(pthread_t *)thread = pthread_self();
}

static void join(void *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
}

static void forge_mutex(void *unused)
{
    lookalike[0] = 2;
    lookalike[2] = (uint32_t)syscall(SYS_gettid);
    lookalike[3] = 1;
}

static void await_futex(void *word)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static const struct scene {
    const char *name;
    void *lock;
    void (*hold)(void *lock), (*await)(void *lock);
} scenes[] = {
    { "plain", &plain_lock, lock_mutex, lock_mutex },
    { "timed", &timed_lock, lock_mutex, lock_mutex_for_a_day },
    { "recursive", &recursive_lock, lock_mutex, lock_mutex },
    { "checking", &checking_lock, lock_mutex, lock_mutex },
    { "robust", &robust_lock, lock_mutex, lock_mutex },
    { "inherit", &inherit_lock, lock_mutex, lock_mutex },
    { "table", &lock_table[2], lock_mutex, lock_mutex },
    { "written", &written_lock, lock_to_write, lock_to_read },
    { "rewritten", &rewritten_lock, lock_to_write, lock_to_write },
    { "stream", NULL, lock_stream, lock_stream },
    { "read", &read_lock, lock_to_read, lock_to_write },
    { "condition", &condition, NULL, await_condition },
    { "semaphore", &semaphore, NULL, await_semaphore },
    { "barrier", &barrier, NULL, await_barrier },
    { "join", &parked_thread, note_thread, join },
    { "lookalike", lookalike, forge_mutex, await_futex },
};

NAMED static void sleep_while_holding(void)
{
    sem_post(&is_held);
    for (;;)
        pause();
}

static void *hold(void *argument)
{
    const struct scene *scene = argument;
    take_name("h-", scene->name);
    if (scene->hold)
        scene->hold(scene->lock);
    sleep_while_holding();
    return NULL;
}

static void *await(void *argument)
{
    const struct scene *scene = argument;
    take_name("w-", scene->name);
    scene->await(scene->lock);
    abort();
}

static void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    if (pthread_mutexattr_init(&attributes) || set(&attributes, value) ||
        pthread_mutex_init(mutex, &attributes))
        abort();
}

static void park(void)
{
    init_mutex(&recursive_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    init_mutex(&checking_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    init_mutex(&robust_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&inherit_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    for (const struct scene *scene = scenes; scene < scenes + COUNT(scenes); scene++) {
        start(hold, scene);
        sem_wait(&is_held);
        start(await, scene);
    }
}

static pthread_mutex_t accounts_lock, ledger_lock;

NAMED static void *transfer(void *unused)
{
    take_name("", "transfer");
    pthread_mutex_lock(&accounts_lock);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&ledger_lock);
    abort();
}

NAMED static void *audit(void *unused)
{
    take_name("", "audit");
    pthread_mutex_lock(&ledger_lock);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&accounts_lock);
    abort();
}

static pthread_mutex_t shared_lock;

static void *lock_twice(void *lock)
{
    take_name("", lock == &shared_lock ? "shared" : "private");
    pthread_mutex_lock(lock);
    pthread_mutex_lock(lock);
    abort();
}

/* A lock in memory that a parent and its child share. */
static void share_with_child(void)
{
    pthread_mutex_t *lock =
        mmap(NULL, sizeof(*lock), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(lock, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    take_name("", "parent");
    pthread_mutex_lock(lock);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        take_name("", "child");
        pthread_mutex_lock(lock);
        abort();
    }
}

static pthread_mutex_t cache_lock;
static atomic_bool is_over;
static int rounds;

/* The waiting so far, and its part under each holder. A lock of its own guards it. */
static struct {
    atomic_flag is_busy;
    int waiters, holder;
    int64_t until_ns, waited_ns[4];
} books;

static void book(int more_waiters, int holder)
{
    while (atomic_flag_test_and_set(&books.is_busy))
        sched_yield();
    int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
    books.waited_ns[books.holder] += books.waiters * (now_ns - books.until_ns);
    books.until_ns = now_ns;
    books.waiters += more_waiters;
    books.holder = holder < 0 ? books.holder : holder;
    atomic_flag_clear(&books.is_busy);
}

static inline __attribute__((always_inline)) void compute(int64_t ns)
{
    for (int64_t end_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
         read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        for (volatile int i = 0; i < 5000; i++)
            continue;
}

NAMED static void rebuild_cache(void)
{
    compute(3000000);
}

NAMED static void flush_cache(void)
{
    usleep(1500);
    __asm__ volatile(""); /* so that it keeps its frame */
}

NAMED static void look_up(void)
{
    compute(20000);
}

NAMED static void work_without_lock(void)
{
    compute(3000000);
}

static void (*const sections[])(void) = { NULL, rebuild_cache, flush_cache, look_up };
static const char *const section_names[] = { NULL, "rebuild_cache", "flush_cache", "look_up" };

static void *contend(void *argument)
{
    int role = (int)(intptr_t)argument;
    take_name("", section_names[role]);
    for (int round = 0; sections[role] == rebuild_cache ? round < rounds : !is_over; round++) {
        book(1, -1);
        pthread_mutex_lock(&cache_lock);
        book(-1, role);
        sections[role]();
        book(0, 0);
        pthread_mutex_unlock(&cache_lock);
        if (sections[role] == rebuild_cache)
            work_without_lock();
        else
            usleep(sections[role] == flush_cache ? 6000 : 1000);
    }
    is_over = true;
    return NULL;
}

static void run_contenders(void)
{
    static const intptr_t roles[] = { 1, 2, 3, 3, 3, 3 };
    pthread_t threads[COUNT(roles)];
    for (size_t i = 0; i < COUNT(roles); i++)
        threads[i] = start(contend, (void *)roles[i]);
    for (size_t i = 0; i < COUNT(roles); i++)
        pthread_join(threads[i], NULL);
    for (size_t role = 1; role < COUNT(sections); role++)
        printf("%s %lld\n", section_names[role], (long long)books.waited_ns[role] / 1000);
}

static void *consume(void *unused)
{
    take_name("", "consumer");
    pthread_mutex_lock(&condition_lock);
    while (!is_over)
        pthread_cond_wait(&condition, &condition_lock);
    pthread_mutex_unlock(&condition_lock);
    return NULL;
}

static void *time_out(void *unused)
{
    take_name("", "timer");
    while (!is_over) {
        int64_t end_ns = read_clock_ns(CLOCK_REALTIME) + 20000000;
        sem_timedwait(&semaphore, &(struct timespec){ end_ns / 1000000000, end_ns % 1000000000 });
    }
    return NULL;
}

static void produce(void)
{
    sem_init(&semaphore, 0, 0);
    pthread_t consumer = start(consume, NULL), timer = start(time_out, NULL);
    take_name("", "producer");
    for (int round = 1; round <= rounds; round++) {
        usleep(50000);
        pthread_mutex_lock(&condition_lock);
        is_over = round == rounds;
        pthread_mutex_unlock(&condition_lock);
        pthread_cond_signal(&condition);
    }
    pthread_join(consumer, NULL);
    pthread_join(timer, NULL);
}

int main(int argc, char **argv)
{
    rounds = argc > 2 ? atoi(argv[2]) : 0;
    sem_init(&is_held, 0, 0);
    if (strcmp(argv[1], "contend") == 0) {
        run_contenders();
        return 0;
    }
    if (strcmp(argv[1], "signal") == 0) {
        produce();
        return 0;
    }
    if (strcmp(argv[1], "parked") == 0) {
        park();
    } else if (strcmp(argv[1], "shared") == 0) {
        share_with_child();
    } else if (strcmp(argv[1], "twice") == 0) {
        init_mutex(&shared_lock, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
        start(lock_twice, &plain_lock);
        start(lock_twice, &shared_lock);
    } else {
        pthread_barrier_init(&barrier, NULL, 2);
        start(transfer, NULL);
        start(audit, NULL);
    }
    puts("started");
    fflush(stdout);
    sleep_while_holding();
}
