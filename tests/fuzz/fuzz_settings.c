/* Any file gives settings that are valid, complaints of one line, and values that read back. */
#include "lockprof/collect/configure.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_complaint(void *context, const char *message)
{
    (void)context;
    if (strpbrk(message, "\n\r\x1b"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("settings", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct settings settings, again;
    settings_load(&settings, path, check_complaint, NULL);
    close(fd);

    struct lockprof_sampler sampler = {0};
    if (!tunables_valid(&settings.tunables) ||
        lockprof_sampler_configure(&sampler, &settings.tunables.sampler) != 0)
        abort();
    for (size_t i = 0; i < settings_key_count; i++) {
        g_autofree char *text = configure_value_text(&settings_keys[i], &settings);
        if (!settings_parse_value(&settings_keys[i], slice_of(text), &again))
            abort();
    }
    return 0;
}
