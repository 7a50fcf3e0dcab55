#include "lockprof/collect/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define OTHER_TUNER_TIMEOUT_MS 3000
#define POLL_MS 5

#define CONTROL_FIELD(field) offsetof(struct segment, header.control.field)

static struct flock control_lock(short type)
{
    return (struct flock){.l_type = type, .l_start = (off_t)CONTROL_FIELD(sequence), .l_len = 1};
}

static void take_settings(struct tuning *tuning, const struct segment_header *header)
{
    settings_defaults(&tuning->settings);
    if (tunables_valid(&header->control.tunables))
        tuning->settings.tunables = header->control.tunables;
}

static bool has_our_tunables(const struct segment_file *file, int32_t pid, GError **error)
{
    return (file->version == SEGMENT_VERSION &&
            file->layout.tunables_size == segment_layout.tunables_size &&
            file->layout.sampler_options_size == segment_layout.sampler_options_size) ||
           fail(error,
                "process %d runs the shim of another lockprof, which has other settings; restart "
                "it to tune it",
                pid);
}

/* The kernel drops the lock of a tuner that dies. One that is stopped keeps it, hence the limit. */
static bool exclude_other_tuners(const struct segment_file *file, GError **error)
{
    int fd = file->fd;
    struct flock lock = control_lock(F_WRLCK);
    for (int waited_ms = 0; fcntl(fd, F_SETLK, &lock) != 0; waited_ms += POLL_MS) {
        if (errno != EAGAIN && errno != EACCES)
            return fail(error, "cannot lock the segment: %s", g_strerror(errno));
        struct flock holder = lock;
        if (waited_ms >= OTHER_TUNER_TIMEOUT_MS && fcntl(fd, F_GETLK, &holder) == 0 &&
            holder.l_type != F_UNLCK)
            return fail(error, "process %d is in the middle of tuning it; continue or end that one",
                        holder.l_pid);
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static bool prepare_change(struct tuning *tuning, const struct segment_info *info,
                           struct segment_header *header, GError **error)
{
    if (!segment_file_has_live_host(&tuning->file))
        return fail(error, "process %d has ended, so there is nothing to tune", info->pid);
    if (!exclude_other_tuners(&tuning->file, error))
        return false;
    return segment_file_read_header(&tuning->file, header) ||
           fail(error, "%s has been overwritten", info->path);
}

bool tuning_open(struct tuning *tuning, const struct segment_info *info, bool to_change,
                 GError **error)
{
    if (to_change && info->offset != 0)
        return fail(error, "the segment of process %d has been deleted, so only root can tune it",
                    info->pid);
    struct segment_header header;
    if (!segment_file_open(&tuning->file, info, to_change ? O_RDWR : O_RDONLY, &header, error))
        return false;
    if (!has_our_tunables(&tuning->file, info->pid, error) ||
        (to_change && !prepare_change(tuning, info, &header, error))) {
        tuning_close(tuning);
        return false;
    }
    take_settings(tuning, &header);
    tuning->sequence = header.control.sequence;
    return true;
}

/* The fences pair with the shim's acquire loads of the sequence. */
static bool write_in_order(int fd, size_t offset, const void *data, size_t size)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return pwrite(fd, data, size, (off_t)offset) == (ssize_t)size;
}

/* A killed tuner leaves the sequence odd. The shim then keeps what it has, until the next one. */
bool tuning_commit(struct tuning *tuning, GError **error)
{
    int fd = tuning->file.fd;
    size_t sequence_offset = CONTROL_FIELD(sequence);
    uint32_t odd = tuning->sequence | 1;
    tuning->sequence = odd + 1;
    if (!write_in_order(fd, sequence_offset, &odd, sizeof odd) ||
        !write_in_order(fd, CONTROL_FIELD(tunables), &tuning->settings.tunables,
                        sizeof(struct tunables)) ||
        !write_in_order(fd, sequence_offset, &tuning->sequence, sizeof tuning->sequence))
        return fail(error, "cannot write to the segment: %s", g_strerror(errno));
    struct flock unlock = control_lock(F_UNLCK);
    fcntl(fd, F_SETLK, &unlock);
    return true;
}

bool tuning_await_adoption(const struct tuning *tuning, int timeout_ms)
{
    struct segment_header header;
    for (int waited_ms = 0; waited_ms <= timeout_ms; waited_ms += POLL_MS) {
        if (segment_file_read_header(&tuning->file, &header) &&
            (int32_t)(header.control.adopted - tuning->sequence) >= 0)
            return true;
        g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return false;
}

void tuning_close(struct tuning *tuning)
{
    segment_file_close(&tuning->file);
}
