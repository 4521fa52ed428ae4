/* Unpacks with libarchive, and writes cpio entries. */
#include "emulator/rxe/archive.h"

#include <string.h>
#include <sys/stat.h>

#include <archive.h>

#include "emulator/host/files.h"

/* From the kernel's Documentation/arch/x86/boot.rst. */
enum {
    BOOT_SETUP_SECTORS_AT = 0x1f1,
    BOOT_PAYLOAD_OFFSET_AT = 0x248,
    BOOT_PAYLOAD_LENGTH_AT = 0x24c,
    BOOT_SECTOR_BYTES = 512,
    BOOT_PAYLOAD_TRAILER_BYTES = 4, /* the unpacked size */
};

static bool decompress(const char *bytes, size_t length, struct text *contents, struct error *error)
{
    struct archive *reader = archive_read_new();
    if (reader == NULL)
        return error_out_of_memory(error);
    archive_read_support_filter_all(reader);
    archive_read_support_format_raw(reader);
    struct archive_entry *entry = NULL;
    la_ssize_t got = -1;
    char chunk[64 * 1024];
    if (archive_read_open_memory(reader, bytes, length) == ARCHIVE_OK &&
        archive_read_next_header(reader, &entry) == ARCHIVE_OK)
        while ((got = archive_read_data(reader, chunk, sizeof chunk)) > 0)
            text_append(contents, chunk, (size_t)got);
    const char *cause = archive_error_string(reader);
    bool ok = got == 0 || error_set(error, ERROR_MACHINE, "%s", cause != NULL ? cause : "it is cut short");
    archive_read_free(reader);
    return ok && (!contents->failed || error_out_of_memory(error));
}

bool unpack_file(const char *path, struct text *contents, struct error *error)
{
    struct text packed = {0};
    bool ok = host_read_file(path, &packed, error) &&
              (decompress(text_string(&packed), packed.length, contents, error) ||
               error_prefix(error, "cannot unpack %s: ", path));
    text_free(&packed);
    return ok;
}

/* QEMU enters an ELF kernel at the address in its XEN_ELFNOTE_PHYS32_ENTRY note, whose type is 18. */
static bool has_direct_entry(const struct text *kernel)
{
    static const char note[] = "\x12\0\0\0Xen";
    return kernel->bytes != NULL && strncmp(kernel->bytes, "\177ELF", 4) == 0 &&
           memmem(kernel->bytes, kernel->length, note, sizeof note) != NULL;
}

void unpack_kernel(struct text *kernel)
{
    uint32_t offset = 0;
    uint32_t length = 0;
    if (kernel->length < BOOT_PAYLOAD_LENGTH_AT + sizeof length)
        return;
    memcpy(&offset, kernel->bytes + BOOT_PAYLOAD_OFFSET_AT, sizeof offset);
    memcpy(&length, kernel->bytes + BOOT_PAYLOAD_LENGTH_AT, sizeof length);
    uint64_t start =
        ((uint64_t)(uint8_t)kernel->bytes[BOOT_SETUP_SECTORS_AT] + 1) * BOOT_SECTOR_BYTES + offset;
    if (length <= BOOT_PAYLOAD_TRAILER_BYTES || start + length > kernel->length)
        return;
    struct text elf = {0};
    struct error ignored;
    if (decompress(kernel->bytes + start, length - BOOT_PAYLOAD_TRAILER_BYTES, &elf, &ignored) &&
        has_direct_entry(&elf)) {
        text_free(kernel);
        *kernel = elf;
    } else {
        text_free(&elf);
    }
}

static void pad(struct text *initramfs)
{
    text_append(initramfs, "\0\0\0", (4 - initramfs->length % 4) % 4);
}

/* From the kernel's Documentation/driver-api/early-userspace/buffer-format.rst. */
static void add_entry(struct text *initramfs, const char *name, uint32_t type, const struct text *contents)
{
    size_t name_bytes = strlen(name) + 1;
    /* inode, mode, user, group, links, time, size, four device numbers, name size, checksum */
    text_print(initramfs, "070701%08x%08x%016x%08x%08x%08x%032x%08zx%08x", 0U, type | 0755, 0U, 1U, 0U,
               contents->length, 0U, name_bytes, 0U);
    text_append(initramfs, name, name_bytes);
    pad(initramfs);
    text_append(initramfs, contents->bytes, contents->length);
    pad(initramfs);
}

void initramfs_add_folder(struct text *initramfs, const char *name)
{
    add_entry(initramfs, name, S_IFDIR, &(struct text){0});
}

void initramfs_add_file(struct text *initramfs, const char *name, const struct text *contents)
{
    add_entry(initramfs, name, S_IFREG, contents);
}
