#include "lockprof/agent/packed_bookmark.h"

#include "lockprof/base/memory.h"

#include <zlib.h>

#define BOOKMARK_LIMIT_BYTES (64u << 20)

GBytes *packed_bookmark_save(const struct watch *watch)
{
    g_autoptr(GBytes) bookmark = watch_save_bookmark(watch);
    uint32_t size = (uint32_t)g_bytes_get_size(bookmark);
    uLongf packed_size = compressBound(size);
    g_autofree Bytef *packed = g_malloc(sizeof size + packed_size);
    memcpy(packed, &size, sizeof size);
    if (compress2(packed + sizeof size, &packed_size, g_bytes_get_data(bookmark, NULL), size,
                  Z_BEST_SPEED) != Z_OK)
        memory_exhausted();
    return g_bytes_new(packed, sizeof size + packed_size);
}

bool packed_bookmark_restore(struct watch *watch, GBytes *packed, GError **error)
{
    size_t packed_size;
    const Bytef *data = g_bytes_get_data(packed, &packed_size);
    uint32_t stated_size = 0;
    if (packed_size > sizeof stated_size)
        memcpy(&stated_size, data, sizeof stated_size);
    uLongf size = MIN(stated_size, BOOKMARK_LIMIT_BYTES);
    Bytef *plain = g_malloc(size);
    g_autoptr(GBytes) bookmark = g_bytes_new_take(plain, size);
    if (size == 0 ||
        uncompress(plain, &size, data + sizeof stated_size, packed_size - sizeof stated_size) !=
            Z_OK ||
        size != stated_size)
        return fail(error, "its saved bookmark is damaged");
    return watch_restore_bookmark(watch, bookmark, error);
}
