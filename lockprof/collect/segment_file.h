/*
 * An open segment. It is read by system calls and never mapped, since its owner could shrink the
 * file and so kill the reader.
 */
#ifndef LOCKPROF_COLLECT_SEGMENT_FILE_H
#define LOCKPROF_COLLECT_SEGMENT_FILE_H

#include "lockprof/base/error.h"
#include "lockprof/collect/segment_info.h"
#include "shim/contract/segment.h"

struct segment_file {
    int fd;
    uint64_t offset; /* as in segment_info */
    uint64_t id;
    uint32_t uid;
    uint32_t version;
    struct segment_layout layout; /* checked: every table lies within the file */
};

/*
 * Opens a regular file with O_RDONLY or O_RDWR, and reads its header. Fails unless it is a whole
 * segment of a known version, with the id in `info` if that is not 0.
 */
bool segment_file_open(struct segment_file *file, const struct segment_info *info, int access,
                       struct segment_header *header, GError **error);
void segment_file_close(struct segment_file *file);

/*
 * Reads a table's first `count` records, which must be within its capacity, into records of this
 * build's size. Fields that the segment lacks are zero.
 */
bool segment_file_read_records(const struct segment_file *file, enum segment_table table,
                               uint32_t count, void *records);

/* In this build's form. Also checks that the file is still the same segment. */
bool segment_file_read_header(const struct segment_file *file, struct segment_header *header);

bool segment_file_has_live_host(const struct segment_file *file);

#endif
