/* Finds the program headers of a loaded module. */
#ifndef SHIM_BASE_PROGRAM_HEADERS_H
#define SHIM_BASE_PROGRAM_HEADERS_H

#include <elf.h>
#include <stddef.h>
#include <sys/auxv.h>

struct program_headers {
    const Elf64_Phdr *first;
    size_t count;
};

static inline struct program_headers program_headers_of_program(void)
{
    return (struct program_headers){(const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
}

/* Only a library's first page is known to be readable, so headers beyond it count as none. */
static inline struct program_headers program_headers_of_library(const Elf64_Ehdr *file)
{
    const size_t first_page_bytes = 4096;
    const unsigned char *magic = file->e_ident;
    if (magic[0] != ELFMAG0 || magic[1] != ELFMAG1 || magic[2] != ELFMAG2 || magic[3] != ELFMAG3 ||
        file->e_phoff > first_page_bytes || file->e_phoff % _Alignof(Elf64_Phdr) != 0 ||
        file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr) > first_page_bytes)
        return (struct program_headers){NULL, 0};
    return (struct program_headers){(const Elf64_Phdr *)((const char *)file + file->e_phoff),
                                    file->e_phnum};
}

#endif
