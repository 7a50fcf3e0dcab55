#include "lockprof/analysis/groups.h"
#include "lockprof/base/file.h"
#include "lockprof/cli/command.h"
#include "lockprof/pprof/pprof.h"

static int run(const struct command *self, int argc, char **argv, GError **error)
{
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "where to write the sum", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    if (!command_parse(self, options, &argc, &argv, error))
        return EXIT_ERROR;
    if (argc < 2)
        return command_misused(self, error, "name the profiles to merge");
    if (!path)
        return command_misused(self, error, "name the output with -o");
    if (!file_check_writable(path, error))
        return EXIT_ERROR;

    struct profile *sum = pprof_load_all(argv + 1, (size_t)argc - 1, error);
    if (sum)
        groups_judge(sum);
    bool saved = sum && pprof_save(sum, path, error);
    if (saved && !sum->has_intervals)
        fprintf(stderr, "lockprof: note: what came from another tool has no intervals\n");
    profile_free(sum);
    return saved ? 0 : EXIT_ERROR;
}

const struct command command_merge = {
    .name = "merge",
    .arguments = "FILE... -o FILE",
    .summary = "Add profiles together into one",
    .details = "Reads lockprof's profiles, Go's mutex and block profiles, and folded stacks.\n"
               "Their order makes no difference. The output may be one of the inputs.",
    .example = "lockprof merge web1.pb.gz web2.pb.gz -o web.pb.gz",
    .operands = OPERANDS_FILES,
    .run = run,
};
