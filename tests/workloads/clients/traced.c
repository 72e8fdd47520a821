/* Publishes OpenTelemetry's contexts as an SDK does. Built whole, or as a library and its loader.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../spin.h"

#ifdef LOADER
int main(int argc, char **argv)
{
    return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "main"))();
}
#else

__thread const void *otel_thread_ctx_v1;
__thread char ballast[BALLAST] = { 1 };

struct record {
    uint8_t trace_id[16], span_id[8], is_valid, flags;
    uint16_t size;
    char attributes[32];
};

KEEP static void for_trace_1(void)
{
    spin(0.03);
}

KEEP static void for_trace_2(void)
{
    spin(0.03);
}

KEEP static void for_no_trace(void)
{
    spin(0.03);
}

/* A call of its own, since a thread's first use of a descriptor can clobber vector registers. */
KEEP static void attach(const struct record *record)
{
    otel_thread_ctx_v1 = record;
}

static void *work(void *is_second)
{
    /* The route is given twice, and the last entry is cut short. */
    struct record record = {
        { 0xab, [15] = is_second ? 2 : 1 }, { 0xcd, [7] = 9 }, 1, 1, 15, "\0\4/old\0\4/new\1\7x"
    };
    attach(&record);
    is_second ? for_trace_2() : for_trace_1();
    __atomic_store_n(&record.is_valid, 0, __ATOMIC_SEQ_CST);
    for_no_trace();
    attach(NULL);
    return NULL;
}

int main(void)
{
    static const char message[] = "\x0a\x18\x0a\x16\x0a\x0cservice.name\x12\x06\x0a\x04shop"
                                  "\x12\x26\x0a\x1athreadlocal.schema_version\x12\x08\x0a\x06tls_v1"
                                  "\x12\x39\x0a\x1dthreadlocal.attribute_key_map\x12\x18\x2a\x16"
                                  "\x0a\x0c\x0a\x0ahttp_route\x0a\x06\x0a\x04user";
    struct {
        char signature[8];
        uint32_t version, size;
        uint64_t published_ns;
        const char *message;
    } header = { "OTEL_CTX", 2, sizeof(message) - 1, 1, message };
    int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC);
    if (write(fd, &header, sizeof(header)) < 0 ||
        mmap(NULL, sizeof(header), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) == MAP_FAILED)
        return 1;
    /* Works for each line of its input. */
    for (char byte; write(1, "\n", 1) == 1 && read(0, &byte, 1) == 1;) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, &thread);
        work(NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
#endif
