#include "lockprof/agent/spool.h"

#include "lockprof/agent/batch_file.h"
#include "lockprof/agent/log.h"
#include "lockprof/base/guard.h"
#include "lockprof/base/units.h"
#include "lockprof/profile/order.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".batch"

struct entry {
    uint64_t number;
    uint64_t bytes;
};

/* Between spool_write and spool_settle. */
struct addition {
    struct entry file; /* number 0 if there is none */
    uint64_t drop_through;
    uint64_t dropped_batches;
};

struct spool {
    char *directory;
    uint64_t limit_bytes;
    uint64_t next_number;
    struct addition addition;
    GMutex mutex;    /* guards the rest */
    GArray *entries; /* oldest first */
    uint64_t dropped_batches;
};

#define entry_at(entries, i) (&g_array_index(entries, struct entry, i))

static char *path_of(const struct spool *spool, uint64_t number)
{
    return g_strdup_printf("%s/%016" PRIx64 SUFFIX, spool->directory, number);
}

static void remove_file(const struct spool *spool, uint64_t number)
{
    g_autofree char *path = path_of(spool, number);
    unlink(path);
}

static int by_number(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER_OF(a->number, b->number);
}

static void adopt(struct spool *spool, const char *name, uint64_t first_uncommitted)
{
    char *end;
    uint64_t number = g_ascii_strtoull(name, &end, 16);
    g_autofree char *path = g_build_filename(spool->directory, name, NULL);
    struct stat status;
    if (end - name != 16 || number == 0 || !g_str_has_prefix(end, SUFFIX) ||
        lstat(path, &status) != 0)
        return;
    bool is_half_written = strcmp(end, SUFFIX) != 0;
    if (is_half_written || number >= first_uncommitted) {
        unlink(path);
        return;
    }
    struct entry entry = {number, (uint64_t)status.st_size};
    g_array_append_val(spool->entries, entry);
    spool->next_number = MAX(spool->next_number, number + 1);
}

struct spool *spool_open(const char *directory, uint64_t limit_bytes, uint64_t first_uncommitted,
                         GError **error)
{
    if (g_mkdir_with_parents(directory, 0700) != 0) {
        fail(error, "cannot make %s: %s", directory, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return NULL;
    struct spool *spool = g_new0(struct spool, 1);
    spool->directory = g_strdup(directory);
    spool->limit_bytes = limit_bytes;
    spool->next_number = first_uncommitted == SPOOL_KEEP_ALL ? 1 : MAX(first_uncommitted, 1);
    spool->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_mutex_init(&spool->mutex);
    for (const char *name; (name = g_dir_read_name(listing));)
        adopt(spool, name, first_uncommitted);
    g_array_sort(spool->entries, by_number);
    return spool;
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    g_array_unref(spool->entries);
    g_mutex_clear(&spool->mutex);
    g_free(spool->directory);
    g_free(spool);
}

uint64_t spool_next_number(const struct spool *spool)
{
    return spool->next_number;
}

/* Adds `dropped` to one record for each deployment. Returns how many were not such records. */
static uint64_t record_losses(GPtrArray *losses, const GPtrArray *dropped)
{
    uint64_t count = 0;
    for (guint i = 0; i < dropped->len; i++) {
        const struct batch *batch = dropped->pdata[i];
        guint place = 0;
        while (place < losses->len &&
               !deployment_equal(&((struct batch *)losses->pdata[place])->deployment,
                                 &batch->deployment))
            place++;
        if (place == losses->len)
            g_ptr_array_add(losses, batch_new(&batch->deployment, profile_new(), batch->end_ns));
        struct batch *loss = losses->pdata[place];
        /* The range is of ends, since a query goes by those. */
        loss->start_ns = MIN(loss->start_ns, batch->lost_batches ? batch->start_ns : batch->end_ns);
        loss->end_ns = MAX(loss->end_ns, batch->end_ns);
        loss->lost_batches += MAX(batch->lost_batches, 1);
        count += batch->lost_batches == 0;
    }
    return count;
}

/* Marks the oldest file that is still to stay for dropping. False if there is none. */
static bool condemn_oldest(struct spool *spool, GPtrArray *losses)
{
    uint64_t number = spool_file_after(spool, spool->addition.drop_through);
    if (number == 0)
        return false;
    g_autofree char *path = path_of(spool, number);
    enum record_fault fault;
    g_autoptr(GPtrArray) batches = batch_file_read(path, &fault, NULL);
    spool->addition.drop_through = number;
    /* A missing one has just been sent. */
    spool->addition.dropped_batches +=
        batches ? record_losses(losses, batches) : fault != RECORD_MISSING;
    return true;
}

static uint64_t bytes_after(const struct spool *spool, uint64_t number)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < spool->entries->len; i++)
        if (entry_at(spool->entries, i)->number > number)
            bytes += entry_at(spool->entries, i)->bytes;
    return bytes;
}

static bool has_room(struct spool *spool, GBytes *packed)
{
    GUARD(&spool->mutex);
    return bytes_after(spool, spool->addition.drop_through) + g_bytes_get_size(packed) <=
           spool->limit_bytes;
}

static GBytes *pack_with_losses(const GPtrArray *batches, const GPtrArray *losses)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    if (batches)
        g_ptr_array_extend(all, (GPtrArray *)batches, NULL, NULL);
    g_ptr_array_extend(all, (GPtrArray *)losses, NULL, NULL);
    return batch_file_pack(all);
}

static GBytes *pack_to_fit(struct spool *spool, const GPtrArray *batches)
{
    g_autoptr(GPtrArray) losses = g_ptr_array_new_with_free_func(batch_free);
    GBytes *packed = batch_file_pack(batches);
    for (;;) {
        if (batches && g_bytes_get_size(packed) > spool->limit_bytes) {
            spool->addition.dropped_batches += record_losses(losses, batches);
            batches = NULL;
        } else if (has_room(spool, packed) || !condemn_oldest(spool, losses)) {
            return packed;
        }
        while (batches && !has_room(spool, packed) && condemn_oldest(spool, losses))
            continue;
        g_bytes_unref(packed);
        packed = pack_with_losses(batches, losses);
    }
}

bool spool_write(struct spool *spool, const GPtrArray *batches, GError **error)
{
    if (batches->len == 0)
        return true;
    g_autoptr(GBytes) packed = pack_to_fit(spool, batches);
    spool->addition.file = (struct entry){spool->next_number++, g_bytes_get_size(packed)};
    g_autofree char *path = path_of(spool, spool->addition.file.number);
    return record_write(path, packed, error);
}

void spool_settle(struct spool *spool, bool committed)
{
    struct addition addition = spool->addition;
    spool->addition = (struct addition){0};
    if (addition.file.number == 0)
        return;
    if (!committed) {
        remove_file(spool, --spool->next_number);
        return;
    }
    spool_remove_through(spool, addition.drop_through);
    if (addition.dropped_batches > 0)
        agent_log("the spool is at its limit of %s; batches dropped: %" PRIu64,
                  human_bytes((double)spool->limit_bytes).text, addition.dropped_batches);
    GUARD(&spool->mutex);
    g_array_append_val(spool->entries, addition.file);
    spool->dropped_batches += addition.dropped_batches;
}

uint64_t spool_file_after(struct spool *spool, uint64_t after)
{
    GUARD(&spool->mutex);
    for (guint i = 0; i < spool->entries->len; i++)
        if (entry_at(spool->entries, i)->number > after)
            return entry_at(spool->entries, i)->number;
    return 0;
}

/* False if the file had already been dropped for room. */
static bool drop_damaged(struct spool *spool, uint64_t number)
{
    GUARD(&spool->mutex);
    guint place;
    if (!g_array_binary_search(spool->entries, &(struct entry){number, 0}, by_number, &place))
        return false;
    remove_file(spool, number);
    g_array_remove_index(spool->entries, place);
    spool->dropped_batches++;
    return true;
}

GPtrArray *spool_read(struct spool *spool, uint64_t number, GError **error)
{
    g_autofree char *path = path_of(spool, number);
    g_autoptr(GError) cause = NULL;
    enum record_fault fault;
    GPtrArray *batches = batch_file_read(path, &fault, &cause);
    if (batches)
        return batches;
    if (fault == RECORD_UNREADABLE || fault == RECORD_NEWER) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (drop_damaged(spool, number))
        agent_log("%s; its batches were dropped", cause->message);
    return g_ptr_array_new();
}

void spool_remove_through(struct spool *spool, uint64_t number)
{
    GUARD(&spool->mutex);
    guint count = 0;
    for (; count < spool->entries->len && entry_at(spool->entries, count)->number <= number;
         count++)
        remove_file(spool, entry_at(spool->entries, count)->number);
    g_array_remove_range(spool->entries, 0, count);
}

struct spool_usage spool_usage(struct spool *spool)
{
    GUARD(&spool->mutex);
    return (struct spool_usage){spool->entries->len, bytes_after(spool, 0), spool->dropped_batches};
}
