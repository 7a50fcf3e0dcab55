#include "lockprof/fleet/batch.h"

#include <inttypes.h>

enum {
    NAME_LIMIT_BYTES = 255,
    TAG_LIMIT = 64
};

static struct deployment deployment_copy(const struct deployment *deployment)
{
    return (struct deployment){
        g_strdup(deployment->service),
        g_strdup(deployment->host ? deployment->host : ""),
        g_strdup(deployment->version ? deployment->version : ""),
        deployment->tags ? g_strdupv(deployment->tags) : g_new0(char *, 1),
    };
}

void deployment_clear(struct deployment *deployment)
{
    g_free(deployment->service);
    g_free(deployment->host);
    g_free(deployment->version);
    g_strfreev(deployment->tags);
}

bool deployment_equal(const struct deployment *left, const struct deployment *right)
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

bool deployment_check(const struct deployment *deployment, GError **error)
{
    if (deployment->service && !*deployment->service)
        return fail(error, "--service is empty; name one, or leave the flag out");
    for (size_t i = 0; deployment->tags && deployment->tags[i]; i++) {
        const char *tag = deployment->tags[i];
        if (i == TAG_LIMIT)
            return fail(error, "there are more than %d tags", TAG_LIMIT);
        if (!check_name("--tag", tag, error))
            return false;
        if (tag[0] == '=' || !strchr(tag, '='))
            return fail(error, "--tag '%s' is not KEY=VALUE", tag);
    }
    return check_name("--service", deployment->service, error) &&
           check_name("--host", deployment->host, error) &&
           check_name("--version", deployment->version, error);
}

struct batch *batch_new(const struct deployment *deployment, struct profile *profile,
                        int64_t now_ns)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->id = (uint64_t)g_random_int() << 32 | g_random_int();
    batch->deployment = deployment_copy(deployment);
    batch->profile = profile;
    batch->start_ns = batch->end_ns = now_ns;
    const GArray *spans = profile->spans;
    if (spans->len > 0) {
        struct span last = g_array_index(spans, struct span, spans->len - 1);
        /* A host's idea of the time must not put the batch where no query looks. */
        batch->end_ns = MIN(span_end_ns(last), now_ns);
        batch->start_ns = MIN(g_array_index(spans, struct span, 0).start_ns, batch->end_ns);
    }
    return batch;
}

void batch_free(void *pointer)
{
    struct batch *batch = pointer;
    deployment_clear(&batch->deployment);
    profile_free(batch->profile);
    g_free(batch);
}

void note_lost_processes(struct profile *profile, int64_t count)
{
    if (count > 0)
        profile_add_note(profile,
                         "Processes that an agent could not read to their end: up to %" PRId64
                         ". The totals may be too low.",
                         count);
}
