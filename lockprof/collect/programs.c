#include "lockprof/collect/programs.h"

#include "lockprof/base/path.h"
#include "lockprof/profile/merge.h"

#define MOST_PROGRAMS 32 /* further ones count as the first */

struct programs {
    struct profile *profile;
    unsigned count;
    struct program {
        char *name;
        struct profile *profile;
    } all[MOST_PROGRAMS];
};

static struct profile *profile_for(struct programs *programs, const char *command)
{
    g_autofree char *name = program_name_of(command);
    for (unsigned i = 0; i < programs->count; i++)
        if (strcmp(programs->all[i].name, name) == 0)
            return programs->all[i].profile;
    if (programs->count == MOST_PROGRAMS)
        return programs->profile;
    struct profile *profile = programs->count ? profile_new() : programs->profile;
    programs->all[programs->count++] = (struct program){g_steal_pointer(&name), profile};
    return profile;
}

struct programs *programs_new(struct profile *profile, const char *command)
{
    struct programs *programs = g_new0(struct programs, 1);
    programs->profile = profile;
    if (command)
        profile_for(programs, command);
    return programs;
}

bool programs_read(struct programs *programs, struct watch *watch, GError **error)
{
    return watch_read(watch, profile_for(programs, watch_info(watch)->command), error);
}

/* A lock that processes share is one lock, whatever their programs. */
static bool is_own(const struct profile_lock *lock)
{
    return !lock->is_shared && lock->name[0] != '[';
}

static GHashTable *find_namesakes(const struct programs *programs)
{
    GHashTable *namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < programs->count; i++) {
        struct profile *profile = programs->all[i].profile;
        for (guint j = 0; j < profile->locks->len; j++) {
            const struct profile_lock *lock = profile_lock_at(profile, j);
            const struct profile *other = g_hash_table_lookup(first, lock->name);
            if (is_own(lock) && !other)
                g_hash_table_insert(first, (char *)lock->name, profile);
            else if (is_own(lock) && other != profile)
                g_hash_table_add(namesakes, g_strdup(lock->name));
        }
    }
    return namesakes;
}

void programs_join(struct programs *programs)
{
    g_autoptr(GHashTable) namesakes = find_namesakes(programs);
    for (struct program *each = programs->all; each < programs->all + programs->count; each++) {
        for (guint i = 0; i < each->profile->locks->len; i++) {
            struct profile_lock *lock = profile_lock_at(each->profile, i);
            if (!is_own(lock) || !g_hash_table_contains(namesakes, lock->name))
                continue;
            g_autofree char *name = g_strdup_printf("%s (%s)", lock->name, each->name);
            lock->name = lock->joined_name = profile_intern_string(each->profile, name);
        }
        if (each->profile != programs->profile) {
            profile_merge(programs->profile, each->profile);
            profile_free(each->profile);
        }
        g_free(each->name);
    }
    g_free(programs);
}
