#include "lockprof/fleet/batch.h"

enum {
    NAME_LIMIT_BYTES = 255,
    TAG_LIMIT = 64
};

struct origin origin_copy(const struct origin *origin)
{
    return (struct origin){
        g_strdup(origin->service),
        g_strdup(origin->host ? origin->host : ""),
        g_strdup(origin->version ? origin->version : ""),
        origin->tags ? g_strdupv(origin->tags) : g_new0(char *, 1),
    };
}

void origin_clear(struct origin *origin)
{
    g_free(origin->service);
    g_free(origin->host);
    g_free(origin->version);
    g_strfreev(origin->tags);
}

bool origin_equal(const struct origin *left, const struct origin *right)
{
    return strcmp(left->service, right->service) == 0 && strcmp(left->host, right->host) == 0 &&
           strcmp(left->version, right->version) == 0 &&
           g_strv_equal((const char *const *)left->tags, (const char *const *)right->tags);
}

static bool check_name(const char *flag, const char *name, GError **error)
{
    if (name && (strlen(name) > NAME_LIMIT_BYTES || !g_utf8_validate(name, -1, NULL)))
        return fail(error, "%s must be UTF-8 text of at most %d bytes", flag, NAME_LIMIT_BYTES);
    return true;
}

bool origin_check(const struct origin *origin, GError **error)
{
    if (origin->service && !*origin->service)
        return fail(error, "--service is empty; name one, or leave the flag out");
    for (size_t i = 0; origin->tags && origin->tags[i]; i++) {
        const char *tag = origin->tags[i];
        if (i == TAG_LIMIT)
            return fail(error, "there are more than %d tags", TAG_LIMIT);
        if (!check_name("--tag", tag, error))
            return false;
        if (tag[0] == '=' || !strchr(tag, '='))
            return fail(error, "--tag '%s' is not KEY=VALUE", tag);
    }
    return check_name("--service", origin->service, error) &&
           check_name("--host", origin->host, error) &&
           check_name("--version", origin->version, error);
}

struct batch *batch_new(const struct origin *origin, struct profile *profile, int64_t now_ns)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->id = (uint64_t)g_random_int() << 32 | g_random_int();
    batch->origin = origin_copy(origin);
    batch->profile = profile;
    batch->start_ns = batch->end_ns = now_ns;
    const GArray *spans = profile->spans;
    if (spans->len > 0) {
        struct span last = g_array_index(spans, struct span, spans->len - 1);
        /* A host's idea of the time must not put the batch where no query looks. */
        batch->end_ns = MIN(add_saturating(last.start_ns, last.duration_ns), now_ns);
        batch->start_ns = MIN(g_array_index(spans, struct span, 0).start_ns, batch->end_ns);
    }
    return batch;
}

void batch_free(void *pointer)
{
    struct batch *batch = pointer;
    origin_clear(&batch->origin);
    profile_free(batch->profile);
    g_free(batch);
}
