/* Opens perf events by CPU. One for each task would restart its timer in each new task, and miss
 * short ones. */
#include "kernel/cpus.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/scope.h"
#include "kernel/lost_records.h"
#include "kernel/pace.h"
#include "kernel/refusal.h"

enum {
    MAX_CPUS = MAX_PACES * CPUS_PER_PACE,
    MANY_CPUS = 32,
    SIDEBAND_SIZE = 256 * 1024, /* some 350 short processes; half of it on many CPUs */
};

bool cpu_list_parse(const char *text, vec_u32 *numbers)
{
    for (;;) {
        char *end;
        unsigned long first = strtoul(text, &end, 10), last = first;
        if (end != text && *end == '-')
            last = strtoul(end + 1, &end, 10);
        if (end == text || first > last || last >= MAX_CPUS)
            return false;
        for (; first <= last; first++)
            vec_push(numbers, (uint32_t)first);
        if (*end != ',')
            return !*end || *end == '\n';
        text = end + 1;
    }
}

static int open_event(struct perf_event_attr *attr, uint32_t number)
{
    attr->size = sizeof(*attr);
    return (int)syscall(SYS_perf_event_open, attr, -1, number, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t mapping_size(const struct cpus *cpus)
{
    return (size_t)sysconf(_SC_PAGESIZE) + cpus->ring_size;
}

static void close_cpu(const struct cpus *cpus, struct cpu *cpu)
{
    if (!cpu->is_open)
        return;
    if (cpu->ring)
        munmap(cpu->ring, mapping_size(cpus));
    scope_close(&cpu->timer_fd);
    scope_close(&cpu->sideband_fd);
    *cpu = (struct cpu){ 0 };
}

static uint64_t draw_random(void)
{
    return hash_u64((uint64_t)clock_monotonic_ns());
}

/* Returns -1 with errno set. */
static int open_timer(const struct cpus *cpus, struct cpu *cpu, uint32_t number)
{
    struct pace *pace = &cpus->paces[number / CPUS_PER_PACE];
    if (!pace->timer_period_ns)
        *pace = pace_draw(cpus->period_ns, 0, 0, draw_random());
    struct perf_event_attr timer = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = pace->timer_period_ns,
        .disabled = !cpus->is_ticking,
        /* The kernel allows so many firings for each tick of its scheduler, and an idle CPU has no
         * such ticks. So those of the idle time would use up the allowance of the next work. */
        .exclude_idle = !cpus->ticks_when_idle,
        /* Its reports of throttling go into the side-band's ring, and must look alike. */
        .sample_id_all = 1,
        .sample_type = PERF_SAMPLE_TIME,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    cpu->timer_fd = open_event(&timer, number);
    if (cpu->timer_fd < 0 || ioctl(cpu->timer_fd, PERF_EVENT_IOC_SET_BPF, cpus->tick_fd) < 0)
        return -1;
    return ioctl(cpu->timer_fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->sideband_fd);
}

/* Returns -1 with errno set. */
static int open_cpu(struct cpus *cpus, struct cpu *cpu, uint32_t number)
{
    struct perf_event_attr sideband = { .watermark = 1,
                                        .wakeup_watermark = (uint32_t)cpus->ring_size / 4,
                                        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };
    sideband_configure(&sideband);
    sideband.read_format |= cpus->lacks_loss_counts ? 0 : READ_FORMAT_LOST;
    *cpu = (struct cpu){ .is_open = true,
                         .timer_fd = -1,
                         .sideband_fd = open_event(&sideband, number) };
    if (cpu->sideband_fd < 0 && errno == EINVAL && !cpus->lacks_loss_counts) {
        cpus->lacks_loss_counts = true;
        return open_cpu(cpus, cpu, number);
    }
    if (cpu->sideband_fd < 0)
        return -1;
    void *ring =
        mmap(NULL, mapping_size(cpus), PROT_READ | PROT_WRITE, MAP_SHARED, cpu->sideband_fd, 0);
    if (ring == MAP_FAILED)
        return -1;
    cpu->ring = ring;
    if (epoll_ctl(cpus->epoll_fd, EPOLL_CTL_ADD, cpu->sideband_fd,
                  &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) < 0)
        return -1;
    return cpus->period_ns ? open_timer(cpus, cpu, number) : 0;
}

static int explain_failure(uint32_t number, size_t cpu_count, struct error *err)
{
    error_format_errno(err, "cannot open the perf events of CPU %u", number);
    return refusal_explain_perf_event(cpu_count, err);
}

static void list_online(vec_u32 *online)
{
    AUTO(buffer_free) struct buffer text = { 0 };
    if (buffer_add_file(&text, AT_FDCWD, "/sys/devices/system/cpu/online", 1 << 16) == 0 &&
        cpu_list_parse(buffer_text(&text), online))
        return;
    /* The kernel then tells us which are offline, by refusing them. */
    online->len = 0;
    for (long number = 0; number < sysconf(_SC_NPROCESSORS_CONF); number++)
        vec_push(online, (uint32_t)number);
}

/* A CPU that goes offline switches its events off for good, even if it is back before we look. */
static bool is_still_running(const struct cpu *cpu)
{
    struct sideband_reading first, second;
    return read(cpu->sideband_fd, &first, sizeof(first)) > 0 &&
           read(cpu->sideband_fd, &second, sizeof(second)) > 0 &&
           second.enabled_ns != first.enabled_ns;
}

static void collect(const struct cpus *cpus, struct cpu *cpu, struct sideband *sideband)
{
    sideband->events_count_losses = !cpus->lacks_loss_counts;
    if (sideband_collect(sideband, cpu->ring))
        lost_records_count(sideband, cpu->sideband_fd, cpu->ring,
                           (uint32_t)(cpu - cpus->list.items), &cpu->lost_records);
}

int cpus_update(struct cpus *cpus, struct sideband *sideband, struct error *err)
{
    AUTO(vec_release) vec_u32 online = { 0 };
    list_online(&online);
    if (!cpus->ring_size)
        cpus->ring_size = online.len > MANY_CPUS ? SIDEBAND_SIZE / 2 : SIDEBAND_SIZE;
    vec_for_each(cpu, &cpus->list) {
        if (cpu->is_open && !is_still_running(cpu)) {
            collect(cpus, cpu, sideband);
            close_cpu(cpus, cpu);
        }
    }

    int opened = 0;
    vec_for_each(number, &online) {
        if (*number >= cpus->list.len)
            vec_resize(&cpus->list, *number + 1);
        struct cpu *cpu = &cpus->list.items[*number];
        if (cpu->is_open)
            continue;
        if (open_cpu(cpus, cpu, *number) == 0) {
            opened++;
            continue;
        }
        int result = errno == ENODEV ? 0 : explain_failure(*number, online.len, err);
        close_cpu(cpus, cpu);
        if (result < 0)
            return -1;
    }
    return opened;
}

void cpus_free(struct cpus *cpus)
{
    vec_for_each(cpu, &cpus->list)
        close_cpu(cpus, cpu);
    vec_free(&cpus->list);
}

void cpus_set_ticking(struct cpus *cpus, bool is_ticking)
{
    int64_t now_ns = clock_monotonic_ns();
    cpus->is_ticking = is_ticking;
    if (is_ticking) {
        /* A timer goes on where it stopped, so that many short runs are sampled like one long. */
        for (int i = 0; i < MAX_PACES; i++)
            cpus->pace_started_ns[i] += now_ns - cpus->stopped_ns;
        if (!cpus->next_pace_ns)
            cpus->next_pace_ns = pace_draw_lifetime_ns(cpus->period_ns, draw_random());
        cpus->next_pace_ns += now_ns - cpus->stopped_ns;
    } else {
        cpus->stopped_ns = now_ns;
    }
    vec_for_each(cpu, &cpus->list)
        if (cpu->is_open && cpu->timer_fd >= 0)
            ioctl(cpu->timer_fd, is_ticking ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void cpus_change_pace(struct cpus *cpus)
{
    size_t first = (size_t)cpus->next_pace * CPUS_PER_PACE;
    struct pace *pace = &cpus->paces[cpus->next_pace];
    int64_t *started_ns = &cpus->pace_started_ns[cpus->next_pace];
    int64_t now_ns = clock_monotonic_ns();
    if (pace->timer_period_ns)
        *pace = pace_draw(cpus->period_ns, now_ns,
                          (now_ns - *started_ns) % (int64_t)pace->timer_period_ns, draw_random());
    *started_ns = now_ns;
    for (size_t i = first; i < MIN(first + CPUS_PER_PACE, cpus->list.len); i++)
        if (cpus->list.items[i].is_open)
            ioctl(cpus->list.items[i].timer_fd, PERF_EVENT_IOC_PERIOD, &pace->timer_period_ns);
    cpus->next_pace = first + CPUS_PER_PACE < cpus->list.len ? cpus->next_pace + 1 : 0;
    cpus->next_pace_ns = now_ns + pace_draw_lifetime_ns(cpus->period_ns, draw_random());
}

void cpus_collect(struct cpus *cpus, struct sideband *sideband)
{
    vec_for_each(cpu, &cpus->list)
        if (cpu->is_open)
            collect(cpus, cpu, sideband);
}
