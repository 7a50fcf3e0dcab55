#include "lockprof/base/terminal.h"
#include "lockprof/cli/command.h"
#include "lockprof/cli/diff_options.h"
#include "lockprof/diff/diff.h"

struct job {
    char **more_paths[SIDE_COUNT];
    struct diff_options options;
    GArray *runs[SIDE_COUNT]; /* struct diff_run */
    struct diff_request request;
};

#define run_at(job, side, i) (&g_array_index((job)->runs[side], struct diff_run, i))

static bool assign_work(struct job *job, GError **error)
{
    const unsigned *counts = job->request.run_count;
    g_autofree double *work = g_new0(double, counts[BEFORE] + counts[AFTER]);
    if (!diff_options_work(&job->options, counts, work, error))
        return false;
    const double *next = work;
    for (int side = 0; side < SIDE_COUNT; side++)
        for (unsigned i = 0; i < counts[side]; i++)
            run_at(job, side, i)->work = *next++;
    return true;
}

struct loader {
    GArray *runs;
    const struct diff_options *options;
    GError *error;
};

static void *load_side(void *data)
{
    struct loader *loader = data;
    for (unsigned i = 0; i < loader->runs->len && !loader->error; i++) {
        struct diff_run *run = &g_array_index(loader->runs, struct diff_run, i);
        run->profile = diff_options_load(run->name, loader->options, &loader->error);
    }
    progress_end();
    return NULL;
}

/* Reading takes most of the time, so the sides are read side by side where a thread can be had. */
static bool load_runs(struct job *job, GError **error)
{
    struct loader before = {.runs = job->runs[BEFORE], .options = &job->options};
    struct loader after = {.runs = job->runs[AFTER], .options = &job->options};
    GThread *thread = g_thread_try_new("load", load_side, &after, NULL);
    load_side(&before);
    if (thread)
        g_thread_join(thread);
    else
        load_side(&after);
    if (!before.error && !after.error)
        return true;
    fail(error, "%s", (before.error ?: after.error)->message);
    g_clear_error(&before.error);
    g_clear_error(&after.error);
    return false;
}

static int compare(struct job *job, GError **error)
{
    if (!diff_options_check(&job->options, job->options.work != NULL, &job->request, error) ||
        !assign_work(job, error) || !load_runs(job, error))
        return EXIT_ERROR;
    struct diff *diff = diff_compare(&job->request, error);
    int status = diff ? diff_options_deliver(&job->options, diff, error) : EXIT_ERROR;
    diff_free(diff);
    return status;
}

static void list_runs(struct job *job, int argc, char **argv)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        GArray *runs = job->runs[side] = g_array_new(FALSE, FALSE, sizeof(struct diff_run));
        if (argc == 3)
            g_array_append_vals(runs, &(struct diff_run){.name = argv[1 + side]}, 1);
        for (char **path = job->more_paths[side]; path && *path; path++)
            g_array_append_vals(runs, &(struct diff_run){.name = *path}, 1);
        job->request.runs[side] = (const struct diff_run *)(void *)runs->data;
        job->request.run_count[side] = runs->len;
    }
}

static void job_clear(struct job *job)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (unsigned i = 0; i < job->runs[side]->len; i++)
            profile_free((struct profile *)run_at(job, side, i)->profile);
        g_array_unref(job->runs[side]);
        g_strfreev(job->more_paths[side]);
    }
    diff_options_clear(&job->options);
}

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    struct job job = {0};
    const GOptionEntry options[] = {
        {"before", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job.more_paths[BEFORE],
         "another run before the change; repeatable", "FILE"},
        {"after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job.more_paths[AFTER],
         "another run after the change; repeatable", "FILE"},
        DIFF_OPTION_ENTRIES(job.options),
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    list_runs(&job, argc, argv);
    bool complete = (argc == 1 || argc == 3) && job.runs[BEFORE]->len && job.runs[AFTER]->len;
    int status = complete ? compare(&job, error)
                          : command_misused(self, error,
                                            "give one profile before and one after, and any more "
                                            "with --before and --after");
    job_clear(&job);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .arguments = "BEFORE AFTER [OPTION]...",
    .summary = "Say whether a change made contention better or worse, or only moved it",
    .details = "Each lock is better, worse, unchanged, new or gone. Noise is judged from each "
               "profile's\ntimeline; several runs a side make smaller changes visible.\n'lockprof "
               "compare' makes the runs for you.",
    .example = "lockprof diff main.pb.gz branch.pb.gz --fail-above 20 --format markdown",
    .operands = OPERANDS_FILES,
    .run = run,
};
