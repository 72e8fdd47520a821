/* Scenes for hotwalk.h. Each function runs only under the span or the label of its name. */
#include <dlfcn.h>
#include <hotwalk.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#define WORK(name)                        \
    KEEP static void name(double seconds) \
    {                                     \
        spin(seconds);                    \
    }

WORK(in_checkout)
WORK(in_tax)
WORK(in_nothing)
WORK(for_a)
WORK(for_b)
WORK(in_child)
WORK(while_started)

static void *tenant_b(void *unused)
{
    hotwalk_label("tenant", "b");
    for_b(0.05);
    return NULL;
}

static void spans(void)
{
    hotwalk_label("", "of_empty_key");
    for (int i = 0; i < 3; i++) {
        hotwalk_span_begin("checkout");
        hotwalk_span_attribute("user", "7");
        in_checkout(0.02);
        hotwalk_span_begin("tax");
        in_tax(0.02);
        hotwalk_span_end();
        hotwalk_span_end();
    }
    hotwalk_span_end();
    hotwalk_mark("cache warm");
    hotwalk_label("tenant", "a");
    hotwalk_label("pid", "1");
    pthread_t thread;
    pthread_create(&thread, NULL, tenant_b, NULL);
    for_a(0.05);
    pthread_join(thread, NULL);
    hotwalk_label("tenant", NULL);
    in_nothing(0.05);
    if (fork() == 0) {
        hotwalk_span_begin("child");
        in_child(0.05);
        _exit(0);
    }
    wait(NULL);
}

/* The child works all along, and never starts. */
static void paused(void)
{
    pid_t child = fork();
    if (child == 0)
        in_child(60);
    for (int i = 0; i < 5; i++) {
        in_nothing(0.02);
        hotwalk_mark("stopped");
        hotwalk_start();
        hotwalk_mark("started");
        while_started(0.04);
        hotwalk_stop();
    }
    kill(child, SIGKILL);
    wait(NULL);
}

static void serve(void)
{
    hotwalk_label("tenant", "a");
    puts("ready");
    fflush(stdout);
    for (;;) {
        hotwalk_span_begin("checkout");
        in_checkout(0.005);
        hotwalk_span_end();
        usleep(5000);
    }
}

static void plug_in(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    hotwalk_span_begin("checkout");
    ((void (*)(void))dlsym(library, "plug_in"))();
    dlclose(library);
    in_checkout(0.05);
    hotwalk_span_end();
}

static void flood(void)
{
    for (int i = 0; i < 100; i++)
        hotwalk_span_begin("deep");
    for (int i = 0; i < 100; i++)
        hotwalk_span_end();
    for (int i = 0; i < 60000; i++) {
        hotwalk_span_begin("short");
        hotwalk_span_end();
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "spans") == 0)
        spans();
    else if (strcmp(argv[1], "paused") == 0)
        paused();
    else if (strcmp(argv[1], "serve") == 0)
        serve();
    else if (strcmp(argv[1], "flood") == 0)
        flood();
    else
        plug_in(argv[1]);
    return 0;
}
