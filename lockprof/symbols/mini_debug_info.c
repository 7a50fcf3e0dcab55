#include "lockprof/symbols/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_EXPANDED_BYTES = 256 << 20
};

static bool expand(const Elf_Data *packed, int fd)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MOST_EXPANDED_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    while (result == LZMA_OK && stream.total_out <= MOST_EXPANDED_BYTES) {
        uint8_t block[1 << 16];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        result = lzma_code(&stream, LZMA_FINISH);
        size_t size = sizeof block - stream.avail_out;
        if (write(fd, block, size) != (ssize_t)size)
            result = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

/* As a file, the contents get the same checks as any other that a host may have written. */
struct elf_file *mini_debug_info_open(const struct elf_file *binary)
{
    Elf_Scn *section = elf_file_section(binary, ".gnu_debugdata");
    const Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
    int fd = packed ? memfd_create("gnu_debugdata", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct elf_file *file = expand(packed, fd) ? elf_file_open_again(fd) : NULL;
    close(fd);
    return file;
}
