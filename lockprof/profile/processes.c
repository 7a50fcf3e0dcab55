#include "lockprof/profile/processes.h"

void profile_add_process(struct profile *profile, struct profile_process process)
{
    process.name = profile_intern_string(profile, process.name);
    for (guint i = profile->processes->len; i-- > 0;) {
        struct profile_process *known = profile_process_at(profile, i);
        if (known->pid != process.pid ||
            (known->identity && process.identity && known->identity != process.identity))
            continue;
        /* After an exec it goes by its last program. */
        known->name =
            process.start_ns > known->start_ns && process.name[0] ? process.name : known->name;
        known->identity = known->identity ?: process.identity;
        known->start_ns = MIN(known->start_ns, process.start_ns);
        known->end_ns = MAX(known->end_ns, process.end_ns);
        return;
    }
    if (process.pid > 0 && profile->processes->len < MOST_PROCESSES)
        g_array_append_val(profile->processes, process);
}

uint32_t profile_intern_thread_of(struct profile *profile, const char *name, int32_t tid,
                                  int32_t pid)
{
    uint32_t id = profile_intern_thread(profile, name, tid);
    struct profile_thread *thread = profile_thread_at(profile, id);
    thread->pid = tid ? MAX(thread->pid, pid) : 0;
    return id;
}

bool process_is_covered(const struct profile_process *part, const struct profile_process *whole)
{
    double common_ns =
        (double)MIN(part->end_ns, whole->end_ns) - (double)MAX(part->start_ns, whole->start_ns);
    return part->identity && part->identity == whole->identity &&
           2 * common_ns > (double)part->end_ns - (double)part->start_ns;
}
