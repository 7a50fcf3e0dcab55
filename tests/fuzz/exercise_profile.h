/* What the fuzzers of profile files do with their input. */
#ifndef TESTS_FUZZ_EXERCISE_PROFILE_H
#define TESTS_FUZZ_EXERCISE_PROFILE_H

#include "lockprof/pprof/pprof.h"
#include "lockprof/profile/merge.h"
#include "lockprof/report/report.h"

/* Whatever can be read must give reports that are clean text, and a file that can be read again. */
static inline void exercise_profile(const void *data, size_t size)
{
    struct profile *profile = pprof_decode(data, size, NULL);
    if (!profile)
        return;
    g_autoptr(GBytes) bytes = pprof_encode(profile);
    struct profile *again =
        pprof_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
    g_assert(again && again->rows->len == profile->rows->len);
    profile_merge(profile, again);

    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (enum report_view view = VIEW_LOCK; view <= VIEW_LABEL; view++)
        report_write_text(out, profile, &(struct report_options){.view = view, .idle = true});
    report_write_json(out, profile, &(struct report_options){.idle = true});
    report_write_folded(out, profile, METRIC_WAIT_NS, 0);
    fclose(out);
    g_assert(g_utf8_validate(text, (gssize)length, NULL) && !strchr(text, '\033'));
    free(text);
    profile_free(again);
    profile_free(profile);
}

#endif
