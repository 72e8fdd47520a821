/* Reads an ELF file's headers once, and hands out checked views of its bytes. */
#include "binary/binary.h"

#include <sys/auxv.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/scope.h"
#include "binary/image.h"

enum {
    MAX_SEGMENTS = 1024,
    MAX_SECTIONS = 16384,
    MAX_SECTION_NAME_BYTES = 1 << 20,
    MAX_NOTE_BYTES = 1 << 16,
    MAX_BUILD_ID_BYTES = 64,
    FINGERPRINT_BYTES = 1024,
};

struct attachment {
    const struct binary_key *key;
    void *data;
};

struct binary {
    uint32_t id;
    char *path;
    struct root *root;
    struct image image;
    bool is_vdso;
    Elf *elf;

    /* Copies, since the file's own can change between a check and a use. */
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments;
    VEC(GElf_Shdr) sections;
    struct buffer section_names;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];

    struct cursor build_id_bytes;
    uint64_t fingerprint;
    VEC(struct attachment) attachments;
};

struct cursor binary_bytes(const struct binary *binary)
{
    return cursor_over(binary->image.bytes, binary->image.size);
}

static struct cursor file_range(const struct binary *binary, uint64_t offset, uint64_t size)
{
    struct cursor rest = cursor_at(binary_bytes(binary), offset);
    return cursor_take(&rest, size);
}

/* libelf allocates for each section that a file claims, and a sparse file can claim billions. */
static bool claims_few_sections(struct cursor file)
{
    Elf64_Ehdr wide;
    Elf32_Ehdr narrow;
    struct cursor again = file;
    cursor_read(&file, &wide, sizeof(wide));
    cursor_read(&again, &narrow, sizeof(narrow));
    bool is_wide = wide.e_ident[EI_CLASS] == ELFCLASS64;
    size_t count = is_wide ? wide.e_shnum : narrow.e_shnum;
    bool count_is_elsewhere = count == 0 && (is_wide ? wide.e_shoff : narrow.e_shoff) != 0;
    return count <= MAX_SECTIONS && !count_is_elsewhere;
}

/* The loader ignores section headers, so they may be nonsense. We change only a private copy. */
static void disown_sections(struct image *image)
{
    if (image->bytes[EI_CLASS] == ELFCLASS64) {
        Elf64_Ehdr *header = (Elf64_Ehdr *)image->bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = (Elf32_Ehdr *)image->bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

static Elf *begin_elf(struct image *image)
{
    if (image->size < sizeof(Elf64_Ehdr) || memcmp(image->bytes, ELFMAG, SELFMAG) != 0 ||
        image->bytes[EI_DATA] != ELFDATA2LSB)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = NULL;
    if (claims_few_sections(cursor_over(image->bytes, image->size)))
        elf = elf_memory((char *)image->bytes, image->size);
    if (elf)
        return elf;
    disown_sections(image);
    return elf_memory((char *)image->bytes, image->size);
}

static void read_tables(struct binary *binary)
{
    GElf_Phdr segment;
    for (int i = 0; i < binary->header.e_phnum && gelf_getphdr(binary->elf, i, &segment); i++)
        vec_push(&binary->segments, segment);

    GElf_Shdr section;
    for (size_t i = 0; gelf_getshdr(elf_getscn(binary->elf, i), &section); i++)
        vec_push(&binary->sections, section);

    struct cursor names =
        binary_section_bytes(binary, binary_section_at(binary, binary->header.e_shstrndx));
    if (names.left <= MAX_SECTION_NAME_BYTES)
        buffer_add(&binary->section_names, names.next, names.left);
    buffer_add_char(&binary->section_names, '\0');
}

static void seek_build_id(struct binary *binary, struct cursor notes, uint64_t alignment)
{
    size_t mask = alignment == 8 ? 7 : 3, size = notes.left;
    while (notes.left && size <= MAX_NOTE_BYTES && !binary->build_id[0]) {
        Elf64_Nhdr note;
        cursor_read(&notes, &note, sizeof(note));
        struct cursor name = cursor_take(&notes, note.n_namesz);
        cursor_skip(&notes, (notes.left - size) & mask);
        struct cursor id = cursor_take(&notes, note.n_descsz);
        cursor_skip(&notes, (notes.left - size) & mask);
        if (note.n_type != NT_GNU_BUILD_ID || strcmp(cursor_string(&name), ELF_NOTE_GNU) != 0 ||
            id.left > MAX_BUILD_ID_BYTES)
            continue;
        binary->build_id_bytes = id;
        for (char *digits = binary->build_id; id.left; digits += 2)
            snprintf(digits, 3, "%02x", cursor_u8(&id));
    }
}

/* Sections come first, since the segments of a debug file describe another file. */
static void read_build_id(struct binary *binary)
{
    vec_for_each(section, &binary->sections)
        if (section->sh_type == SHT_NOTE)
            seek_build_id(binary, binary_section_bytes(binary, section), section->sh_addralign);
    vec_for_each(segment, &binary->segments)
        if (segment->p_type == PT_NOTE)
            seek_build_id(binary, file_range(binary, segment->p_offset, segment->p_filesz),
                          segment->p_align);
}

static uint64_t fingerprint(const struct binary *binary)
{
    size_t size = binary->image.size < FINGERPRINT_BYTES ? binary->image.size : FINGERPRINT_BYTES;
    uint64_t headers = hash_bytes(binary->image.bytes, size);
    if (!binary->build_id_bytes.left)
        return headers;
    return headers ^ hash_bytes(binary->build_id_bytes.next, binary->build_id_bytes.left);
}

/* Frees the binary if its image is no ELF file. */
static struct binary *finish_opening(struct binary *binary, const char *path, struct error *err)
{
    static uint32_t last_id;
    binary->elf = begin_elf(&binary->image);
    if (!gelf_getehdr(binary->elf, &binary->header) || binary->header.e_phnum > MAX_SEGMENTS) {
        error_format(err, "%s is not a valid ELF file", path);
        binary_free(binary);
        return NULL;
    }
    binary->id = ++last_id;
    binary->path = alloc_string(path);
    read_tables(binary);
    read_build_id(binary);
    binary->fingerprint = fingerprint(binary);
    return binary;
}

struct binary *binary_open(int fd, const char *path, struct root *root, struct error *err)
{
    struct binary *binary = alloc_one(struct binary);
    if (image_load(&binary->image, fd) < 0) {
        error_format_errno(err, "cannot read %s", path);
        free(binary);
        return NULL;
    }
    binary->root = root_ref(root);
    return finish_opening(binary, path, err);
}

struct binary *binary_open_memory(void *bytes, size_t size, const char *path, struct error *err)
{
    struct binary *binary = alloc_one(struct binary);
    binary->image = (struct image){ .bytes = bytes, .size = size, .kind = IMAGE_HEAP };
    return finish_opening(binary, path, err);
}

struct binary *binary_open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    struct error ignored;
    struct binary *binary = binary_open_memory(alloc_copy(header, size), size, "[vdso]", &ignored);
    if (binary)
        binary->is_vdso = true;
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    for (size_t i = binary->attachments.len; i--;)
        binary->attachments.items[i].key->release(binary->attachments.items[i].data);
    vec_free(&binary->attachments);
    elf_end(binary->elf);
    image_release(&binary->image);
    root_unref(binary->root);
    vec_free(&binary->segments);
    vec_free(&binary->sections);
    buffer_free(&binary->section_names);
    free(binary->path);
    free(binary);
}

uint32_t binary_id(const struct binary *binary)
{
    return binary->id;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

const char *binary_build_id(const struct binary *binary)
{
    return binary->build_id;
}

Elf *binary_elf(const struct binary *binary)
{
    return binary->elf;
}

struct root *binary_root(const struct binary *binary)
{
    return binary->root;
}

const GElf_Ehdr *binary_header(const struct binary *binary)
{
    return &binary->header;
}

bool binary_is_vdso(const struct binary *binary)
{
    return binary->is_vdso;
}

static bool stat_again(const struct binary *binary, struct stat *now)
{
    if (image_stat(&binary->image, now))
        return true;
    AUTO_CLOSE int fd = binary->root ? root_open(binary->root, binary->path) : -1;
    return fd >= 0 && fstat(fd, now) == 0 && now->st_dev == binary->image.status.st_dev &&
           now->st_ino == binary->image.status.st_ino;
}

bool binary_is_intact(const struct binary *binary)
{
    if (binary->image.kind != IMAGE_MAPPED)
        return true;
    if (fingerprint(binary) != binary->fingerprint || binary->image.was_cut)
        return false;
    const struct stat *then = &binary->image.status;
    struct stat now;
    if (!stat_again(binary, &now))
        return true;
    /* With the same build id, a new time means only that the file was touched. */
    return now.st_size == then->st_size &&
           (binary->build_id[0] || (now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
                                    now.st_mtim.tv_nsec == then->st_mtim.tv_nsec));
}

void binary_drop_pages(const struct binary *binary)
{
    /* Changes in our view of the headers would be lost with their pages. */
    uint64_t table_offset = binary->header.e_shoff;
    image_drop_pages(&binary->image, sizeof(Elf64_Ehdr), table_offset);
    image_drop_pages(&binary->image, table_offset + (binary->sections.len + 1) * sizeof(Elf64_Shdr),
                     SIZE_MAX);
}

bool binary_vaddr_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *vaddr)
{
    /*
     * A mapping starts on a page boundary, which lld and mold put inside the segment before the
     * code. So code that starts within the page comes first.
     */
    const uint64_t page_mask = (uint64_t)getpagesize() - 1;
    const GElf_Phdr *best = NULL;
    vec_for_each(segment, &binary->segments) {
        uint64_t start = segment->p_offset & ~page_mask;
        if (segment->p_type == PT_LOAD && file_offset >= start &&
            file_offset < segment->p_offset + segment->p_filesz &&
            (!best || (!(best->p_flags & PF_X) && (segment->p_flags & PF_X))))
            best = segment;
    }
    if (best)
        *vaddr = best->p_vaddr + (file_offset - best->p_offset);
    return best != NULL;
}

bool binary_offset_of_vaddr(const struct binary *binary, uint64_t vaddr, uint32_t flags,
                            uint64_t *file_offset)
{
    vec_for_each(segment, &binary->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            vaddr - segment->p_vaddr < segment->p_filesz) {
            *file_offset = segment->p_offset + (vaddr - segment->p_vaddr);
            return *file_offset < binary_bytes(binary).left;
        }
    }
    return false;
}

struct cursor binary_bytes_at(const struct binary *binary, uint64_t vaddr)
{
    vec_for_each(segment, &binary->segments)
        if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_filesz)
            return cursor_at(file_range(binary, segment->p_offset, segment->p_filesz),
                             vaddr - segment->p_vaddr);
    return (struct cursor){ .failed = true };
}

const GElf_Phdr *binary_find_segment(const struct binary *binary, uint32_t type)
{
    vec_for_each(segment, &binary->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const GElf_Shdr *binary_section_at(const struct binary *binary, size_t index)
{
    return index < binary->sections.len ? &binary->sections.items[index] : NULL;
}

const char *binary_section_name(const struct binary *binary, const GElf_Shdr *section)
{
    const struct buffer *names = &binary->section_names;
    return section->sh_name < names->len ? names->items + section->sh_name : "";
}

const GElf_Shdr *binary_find_section(const struct binary *binary, const char *name)
{
    vec_for_each(section, &binary->sections)
        if (section->sh_type != SHT_NOBITS &&
            strcmp(binary_section_name(binary, section), name) == 0)
            return section;
    return NULL;
}

const GElf_Shdr *binary_find_section_of_type(const struct binary *binary, uint32_t type)
{
    vec_for_each(section, &binary->sections)
        if (section->sh_type == type)
            return section;
    return NULL;
}

struct cursor binary_section_bytes(const struct binary *binary, const GElf_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return (struct cursor){ .failed = true };
    return file_range(binary, section->sh_offset, section->sh_size);
}

struct cursor binary_section(const struct binary *binary, const char *name, uint64_t *vaddr)
{
    const GElf_Shdr *section = binary_find_section(binary, name);
    if (section && vaddr)
        *vaddr = section->sh_addr;
    return binary_section_bytes(binary, section);
}

void *binary_attachment(const struct binary *binary, const struct binary_key *key)
{
    vec_for_each(attachment, &binary->attachments)
        if (attachment->key == key)
            return attachment->data;
    return NULL;
}

void *binary_attach(struct binary *binary, const struct binary_key *key, void *data)
{
    vec_push(&binary->attachments, { key, data });
    return data;
}
