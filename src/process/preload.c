/* Writes the libraries into a folder of their own, and names them for the dynamic loader. */
#include "process/preload.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "process/preload_folder.h"
#include "process/preload_images.h"

struct library_copy {
    enum preload_library library;
    char *path;
};

struct preload {
    struct preload_folder folder;
    VEC(struct library_copy) copies;
};

int preload_add_file(struct preload *preload, const char *name, const void *bytes, size_t size,
                     struct error *err)
{
    AUTO_CLOSE int fd =
        openat(preload->folder.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    size_t written = 0;
    for (ssize_t more; fd >= 0 && written < size; written += (size_t)more)
        if ((more = write(fd, (const char *)bytes + written, size - written)) <= 0)
            break;
    if (fd >= 0 && written == size && fchmod(fd, 0444) == 0)
        return 0;
    error_format_errno(err, "cannot write %s/%s", preload->folder.path, name);
    return error_remedy(err, "make room in that file system");
}

struct preload *preload_new(unsigned libraries, struct error *err)
{
    AUTO(preload_freep) struct preload *preload = alloc_one(struct preload);
    if (preload_folder_make(&preload->folder, err) < 0)
        return NULL;
    for (const struct preload_image *image = preload_images; image->library; image++) {
        if (!(libraries & image->library))
            continue;
        size_t size = (size_t)(image->end - image->bytes);
        if (preload_add_file(preload, image->name, image->bytes, size, err) < 0)
            return NULL;
        vec_push(&preload->copies,
                 { image->library, alloc_printf("%s/%s", preload->folder.path, image->name) });
    }
    return take_pointer(preload);
}

void preload_free(struct preload *preload)
{
    if (!preload)
        return;
    preload_folder_release(&preload->folder);
    vec_for_each(copy, &preload->copies)
        free(copy->path);
    vec_free(&preload->copies);
    free(preload);
}

const char *preload_folder(const struct preload *preload)
{
    return preload->folder.path;
}

const char *preload_path(const struct preload *preload, enum preload_library library)
{
    vec_for_each(copy, &preload->copies)
        if (copy->library == library)
            return copy->path;
    return NULL;
}

bool preload_is_essential(const struct preload *preload)
{
    return preload_path(preload, PRELOAD_HEAP);
}

char *preload_variable(const struct preload *preload, const char *earlier)
{
    struct buffer text = { 0 };
    buffer_add_text(&text, "LD_PRELOAD=");
    vec_for_each(copy, &preload->copies)
        buffer_printf(&text, "%s%s", copy == preload->copies.items ? "" : ":", copy->path);
    if (earlier && *earlier)
        buffer_printf(&text, ":%s", earlier);
    return buffer_text(&text);
}
