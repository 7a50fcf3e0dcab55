#include "shim/sharing/places.h"

#include "shim/base/kernel_calls.h"
#include "shim/contract/phrase.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KNOWN_MAPPINGS 16

/* With "+0x" and an offset, it fits a lock's name. */
#define FILE_NAME_BYTES 48

struct mapping {
    uintptr_t start, end;
    uint64_t offset;
    uint64_t file; /* of its device and inode; 0 if it is private */
    char name[FILE_NAME_BYTES];
};

/* A forked child has the same mappings, so it keeps these. */
static struct {
    uint32_t sequence; /* odd while it is written */
    struct mapping mapping;
} known[KNOWN_MAPPINGS];

static uint32_t mappings_read;
uint32_t shared_places_changes;

/* The host's stack may be tiny, so the file is read in small pieces. */
struct reader {
    long file;
    long size, next;
    char bytes[512];
};

/* A line's end at the end of the file. */
static char next_byte(struct reader *reader)
{
    if (reader->next >= reader->size) {
        reader->next = 0;
        reader->size = syscall(SYS_read, reader->file, reader->bytes, sizeof reader->bytes);
    }
    return (char)(reader->size > 0 ? reader->bytes[reader->next++] : '\n');
}

/* It takes the separator too. An inode is decimal, but only needs telling from others. */
static uint64_t next_hexadecimal(struct reader *reader)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    for (const char *digit; (digit = memchr(digits, next_byte(reader), sizeof digits - 1));)
        value = (value << 4 | value >> 60) ^ (uint64_t)(digit - digits);
    return value;
}

/* The path's last part, which is the same in every container and after the file is removed. */
static void read_file_name(struct reader *reader, char name[FILE_NAME_BYTES])
{
    static const char deleted[] = " (deleted)";
    char last[FILE_NAME_BYTES + sizeof deleted - 1];
    size_t length = 0;
    for (char byte; (byte = next_byte(reader)) != '\n';) {
        if (byte == '/')
            length = 0;
        else if ((length || byte != ' ') && length < sizeof last - 1)
            last[length++] = byte;
    }
    last[length] = '\0';
    size_t stem = length >= sizeof deleted ? length - (sizeof deleted - 1) : 0;
    bool is_deleted = stem && strcmp(last + stem, deleted) == 0;
    if (is_deleted)
        last[stem] = '\0';
    bool is_anonymous =
        last[0] == '[' ||
        (is_deleted && (strcmp(last, "zero") == 0 || strcmp(last, "anon_hugepage") == 0));
    struct phrase out = phrase_in(name, FILE_NAME_BYTES);
    phrase_add(&out, is_anonymous ? "" : last);
}

/* What follows the range in a line: "rw-s OFFSET MAJOR:MINOR INODE PATH". */
static void read_backing(struct reader *reader, struct mapping *mapping)
{
    char rights[5];
    for (size_t i = 0; i < sizeof rights; i++)
        rights[i] = next_byte(reader);
    if (rights[3] != 's')
        return;
    mapping->offset = next_hexadecimal(reader);
    for (int field = 0; field < 3; field++)
        mapping->file = hash_add(mapping->file, next_hexadecimal(reader)) | 1;
    read_file_name(reader, mapping->name);
}

static never_inline bool read_mapping(uintptr_t address, struct mapping *mapping)
{
    struct reader reader = {
        .file = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC)};
    if (reader.file < 0)
        return false;
    bool is_found = false;
    do {
        *mapping = (struct mapping){.start = next_hexadecimal(&reader)};
        mapping->end = next_hexadecimal(&reader);
        is_found = mapping->start <= address && address < mapping->end;
        while (!is_found && next_byte(&reader) != '\n')
            ;
    } while (!is_found && reader.size > 0 && mapping->start <= address);
    if (is_found)
        read_backing(&reader, mapping);
    syscall(SYS_close, reader.file);
    return is_found;
}

static bool recall(uintptr_t address, struct mapping *mapping)
{
    for (size_t i = 0; i < KNOWN_MAPPINGS; i++) {
        uint32_t sequence = load_published(known[i].sequence);
        if (sequence % 2 || address < known[i].mapping.start || address >= known[i].mapping.end)
            continue;
        *mapping = known[i].mapping;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (sequence == load_relaxed(known[i].sequence))
            return true;
    }
    return false;
}

static void remember(const struct mapping *mapping)
{
    size_t i = add_relaxed(mappings_read, 1) % KNOWN_MAPPINGS;
    uint32_t sequence = load_relaxed(known[i].sequence) & ~1U;
    if (!__atomic_compare_exchange_n(&known[i].sequence, &sequence, sequence + 1, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    known[i].mapping = *mapping;
    publish(known[i].sequence, sequence + 2);
}

enum sharing shared_place_of(const void *address, struct shared_place *place)
{
    struct mapping mapping;
    if (!recall((uintptr_t)address, &mapping)) {
        if (!kernel_calls_begin())
            return SHARING_UNKNOWN;
        bool is_found = read_mapping((uintptr_t)address, &mapping);
        kernel_calls_end();
        if (!is_found)
            return SHARING_UNKNOWN;
        remember(&mapping);
    }
    if (!mapping.file)
        return SHARING_PRIVATE;
    uint64_t offset = mapping.offset + ((uintptr_t)address - mapping.start);
    *place = (struct shared_place){.key = hash_add(mapping.file, offset) | 1};
    if (mapping.name[0]) {
        struct phrase name = phrase_in(place->name, sizeof place->name);
        phrase_add(&name, mapping.name);
        phrase_add(&name, "+0x");
        phrase_add_integer(&name, offset, 16, 1);
    }
    return SHARING_SHARED;
}

void shared_places_forget(uintptr_t start, size_t size)
{
    uint32_t count = load_relaxed(mappings_read);
    /* A mapping that has given up its entry may still be the source of a key. */
    bool was_known = count > KNOWN_MAPPINGS;
    for (size_t i = 0; i < KNOWN_MAPPINGS && i < count; i++) {
        struct mapping *mapping = &known[i].mapping;
        if (start < load_relaxed(mapping->end) && load_relaxed(mapping->start) < start + size) {
            store_relaxed(mapping->end, 0);
            was_known = true;
        }
    }
    if (was_known)
        add_relaxed(shared_places_changes, 1);
}
