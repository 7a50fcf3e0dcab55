#include "lockprof/collect/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define OTHER_TUNER_TIMEOUT_MS 3000
#define POLL_MS 5

#define CONTROL_FIELD(file, field) \
    ((file)->control_offset + offsetof(struct segment_control, field))
#define SAMPLER_OFFSET offsetof(struct tunables, sampler)

static struct flock control_lock(const struct segment_file *file, short type)
{
    return (struct flock){
        .l_type = type, .l_start = (off_t)CONTROL_FIELD(file, sequence), .l_len = 1};
}

static size_t size_of(const struct settings_key *key)
{
    return key->type <= SETTING_COUNT ? sizeof(uint32_t) : sizeof(double);
}

/* Where a key is in the host's tunables, or -1. They and the sampler's each grow at the end. */
static ssize_t offset_in_host(const struct segment_layout *host, const struct settings_key *key)
{
    size_t own_end = SAMPLER_OFFSET + segment_layout.sampler_options_size;
    size_t host_end = SAMPLER_OFFSET + host->sampler_options_size;
    bool is_after_sampler = key->offset >= own_end;
    size_t offset = is_after_sampler ? key->offset - own_end + host_end : key->offset;
    bool fits = offset + size_of(key) <= (is_after_sampler ? host->tunables_size : host_end);
    return settings_key_is_live(key) && fits ? (ssize_t)offset : -1;
}

bool tuning_has_key(const struct tuning *tuning, const struct settings_key *key)
{
    return offset_in_host(&tuning->file.layout, key) >= 0;
}

static void take_settings(struct tuning *tuning, const struct segment_header *header)
{
    const char *stored = header->control_room + offsetof(struct segment_control, tunables);
    settings_defaults(&tuning->settings);
    for (const struct settings_key *key = settings_keys; key < settings_keys + settings_key_count;
         key++) {
        ssize_t offset = offset_in_host(&tuning->file.layout, key);
        if (offset >= 0)
            memcpy((char *)&tuning->settings + key->offset, stored + offset, size_of(key));
    }
    if (!tunables_valid(&tuning->settings.tunables))
        settings_defaults(&tuning->settings);
}

/* The kernel drops the lock of a tuner that dies. One that is stopped keeps it, hence the limit. */
static bool exclude_other_tuners(const struct segment_file *file, GError **error)
{
    int fd = file->fd;
    struct flock lock = control_lock(file, F_WRLCK);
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
    if (to_change && !prepare_change(tuning, info, &header, error)) {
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

/* Key by key, so that settings which only a newer shim knows stay as they are. */
static bool write_settings(const struct tuning *tuning)
{
    const struct segment_file *file = &tuning->file;
    size_t start = CONTROL_FIELD(file, tunables);
    bool written = write_in_order(file->fd, start + offsetof(struct tunables, sampler.size),
                                  &file->layout.sampler_options_size, sizeof(uint32_t));
    for (const struct settings_key *key = settings_keys; key < settings_keys + settings_key_count;
         key++) {
        ssize_t offset = offset_in_host(&file->layout, key);
        if (written && offset >= 0)
            written = write_in_order(file->fd, start + (size_t)offset,
                                     (const char *)&tuning->settings + key->offset, size_of(key));
    }
    return written;
}

/* A killed tuner leaves the sequence odd. The shim then keeps what it has, until the next one. */
bool tuning_commit(struct tuning *tuning, GError **error)
{
    int fd = tuning->file.fd;
    size_t sequence_offset = CONTROL_FIELD(&tuning->file, sequence);
    uint32_t odd = tuning->sequence | 1;
    tuning->sequence = odd + 1;
    if (!write_in_order(fd, sequence_offset, &odd, sizeof odd) || !write_settings(tuning) ||
        !write_in_order(fd, sequence_offset, &tuning->sequence, sizeof tuning->sequence))
        return fail(error, "cannot write to the segment: %s", g_strerror(errno));
    struct flock unlock = control_lock(&tuning->file, F_UNLCK);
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
