/* Parses feeds with expat. With the argument `leak`, it forgets to free one title in each four. */
#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int leaks;
static unsigned long titles;
static char *volatile last_title;

__attribute__((noipa)) static void remember(const char *title)
{
    if (!leaks || titles++ % 4)
        free(last_title);
    last_title = strdup(title);
}

static void on_element(void *context, const char *name, const char **attributes)
{
    if (attributes[0] && strcmp(attributes[0], "title") == 0)
        remember(attributes[1]);
}

int main(int argc, char **argv)
{
    leaks = argc > 1 && strcmp(argv[1], "leak") == 0;
    long count = 3000L * (argc > 2 ? strtol(argv[2], NULL, 10) : 1);
    for (long feed = 0; feed < count; feed++) {
        char *text = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&text, &size);
        fputs("<feed>", out);
        for (int i = 0; i < 40; i++)
            fprintf(out, "<item title='%0120ld' n%d='1'><p>%200d</p></item>", feed, i, i);
        fputs("</feed>", out);
        fclose(out);
        XML_Parser parser = XML_ParserCreate(NULL);
        XML_SetStartElementHandler(parser, on_element);
        if (!XML_Parse(parser, text, (int)size, 1))
            return 1;
        XML_ParserFree(parser);
        free(text);
    }
    free(last_title);
    return 0;
}
