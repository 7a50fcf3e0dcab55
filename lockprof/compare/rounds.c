#include "lockprof/compare/rounds.h"

#include "lockprof/base/error.h"
#include "lockprof/base/terminal.h"
#include "lockprof/base/text.h"
#include "lockprof/base/units.h"
#include "lockprof/compare/sequence.h"
#include "lockprof/compare/trial.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_ROUNDS = 384, /* every profile stays in memory */
    HANG_OVER_LONGEST_RUN = 3,
    LEAST_HANG_US = 2 * G_USEC_PER_SEC,
};

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

struct player {
    struct rounds *rounds;
    const struct rounds_plan *plan;
    char *directory;
    struct trial common; /* what all trials share */
    unsigned round;      /* counts from 1 */
    int64_t longest_us[SIDE_COUNT];
    enum diff_ending ending;
    char progress[64];
};

static char *profile_path(const struct player *player, int side, unsigned round)
{
    return g_strdup_printf("%s/%s-%03u.pb.gz", player->directory, side_names[side], round);
}

static bool make_directory(struct player *player, GError **error)
{
    const char *keep = player->plan->keep;
    player->directory = keep ? g_strdup(keep) : g_dir_make_tmp("lockprof-compare-XXXXXX", error);
    if (!keep)
        return player->directory != NULL;
    if (g_mkdir_with_parents(keep, 0777) != 0 || access(keep, W_OK) != 0)
        return fail(error, "--keep %s: %s", keep, g_strerror(errno));
    for (unsigned round = 1; round <= MOST_ROUNDS; round++) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            g_autofree char *path = profile_path(player, side, round);
            if (g_file_test(path, G_FILE_TEST_EXISTS))
                return fail(error,
                            "--keep: %s is from an earlier comparison; name another directory",
                            path);
        }
    }
    return true;
}

/* Only whole rounds are kept, unless a failure makes the last run worth a look. */
static void tidy_directory(const struct player *player, bool failed)
{
    unsigned first = player->plan->keep ? player->rounds->request.run_count[BEFORE] + 1 : 1;
    for (unsigned round = first; round <= player->round && !(failed && player->plan->keep);
         round++) {
        for (int side = 0; side < SIDE_COUNT; side++) {
            g_autofree char *path = profile_path(player, side, round);
            unlink(path);
        }
    }
    if (!player->plan->keep)
        rmdir(player->directory);
}

/* Takes `problem`, which ends a sentence about the command. */
static bool blame_command(const struct player *player, int side, const struct trial *trial,
                          bool is_of_load, char *problem, GError **error)
{
    progress_end();
    printout_write_last_lines(stderr, &trial->printout);
    g_autofree char *command = text_clean_line(trial->command);
    fail(error, "in round %u the %s %s (%s) %s", player->round,
         is_of_load              ? "load on the server"
         : player->plan->service ? "server"
                                 : "command",
         side_names[side], command, problem);
    g_free(problem);
    return false;
}

/* A command that hangs must not pass as one that merely used up the time. */
static bool seems_hung(const struct player *player, int side, int64_t length_us)
{
    return player->round == 1 ||
           length_us > MAX(HANG_OVER_LONGEST_RUN * player->longest_us[side], LEAST_HANG_US);
}

/* What keeps a trial from counting, or NULL. */
static char *find_problem(const struct player *player, int side, const struct trial *trial,
                          int64_t length_us)
{
    const struct printout *printout = &trial->printout;
    if (trial->end == TRIAL_OUT_OF_TIME && seems_hung(player, side, length_us))
        return g_strdup_printf("had not ended after %s, when the time was spent; if it does not "
                               "hang, raise --max-seconds",
                               human_duration(1e3 * (double)length_us).text);
    if (trial->end != TRIAL_EXITED)
        return NULL;
    if (WIFSIGNALED(trial->status))
        return g_strdup_printf("died of signal %d (%s)", WTERMSIG(trial->status),
                               g_strsignal(WTERMSIG(trial->status)));
    if (WEXITSTATUS(trial->status) != 0)
        return g_strdup_printf("failed with exit status %d", WEXITSTATUS(trial->status));
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (printout->patterns[figure] && !printout->texts[figure])
            return g_strdup_printf("printed no line that matches %s", printout_option(figure));
        if (printout->patterns[figure] && printout_figure(printout, figure) == 0)
            return g_strdup_printf("gave %s '%.80s', which is no positive number; put the number "
                                   "in parentheses, as in 'served (\\d+)'",
                                   printout_option(figure), printout->texts[figure]);
    }
    return NULL;
}

static bool take_result(struct player *player, int side, const struct trial *trial,
                        int64_t length_us, GError **error)
{
    char *problem = find_problem(player, side, trial, length_us);
    if (problem)
        return blame_command(player, side, trial, player->plan->service, problem, error);
    if (trial->end != TRIAL_EXITED) {
        player->rounds->signal = trial->signal;
        player->ending = trial->signal ? ENDING_INTERRUPTED : ENDING_TIME;
        return true;
    }
    const struct rounds_plan *plan = player->plan;
    struct diff_run run = {.name = trial->command,
                           .profile = plan->load(trial->path, plan->context, error),
                           .work =
                               printout_figure(&trial->printout, FIGURE_WORK) ?: plan->work[side],
                           .latency = printout_figure(&trial->printout, FIGURE_LATENCY)};
    if (!run.profile)
        return false;
    g_array_append_val(player->rounds->runs[side], run);
    player->longest_us[side] = MAX(player->longest_us[side], length_us);
    return true;
}

static bool run_side(struct player *player, int side, GError **error)
{
    g_autofree char *path = profile_path(player, side, player->round);
    g_snprintf(player->progress, sizeof player->progress,
               "Round %u, running %s; time spent:", player->round, side_names[side]);
    struct trial trial = player->common;
    trial.command = player->plan->commands[side];
    trial.path = path;
    trial.is_first = player->round == 1;
    printout_init(&trial.printout, player->plan->patterns);
    char *problem = NULL;
    int64_t start_us = g_get_monotonic_time();
    bool fine = player->plan->service ? service_run(&trial, player->plan->service, &problem, error)
                                      : trial_run(&trial, error);
    if (fine && problem)
        fine = blame_command(player, side, &trial, false, g_steal_pointer(&problem), error);
    fine = fine && take_result(player, side, &trial, g_get_monotonic_time() - start_us, error);
    g_free(problem);
    printout_clear(&trial.printout);
    return fine;
}

static bool play_round(struct player *player, int first, GError **error)
{
    struct rounds *rounds = player->rounds;
    if (!run_side(player, first, error) || (!player->ending && !run_side(player, !first, error)))
        return false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        rounds->request.runs[side] = (const struct diff_run *)(void *)rounds->runs[side]->data;
        rounds->request.run_count[side] = player->round - (player->ending != ENDING_NONE);
    }
    return rounds->request.run_count[BEFORE] > 0 ||
           fail(error, "interrupted before each command had run once; there is nothing to compare");
}

/* Profiles that cannot be compared at all are better refused now than after more rounds. */
static bool check_comparable(const struct diff_request *request, GError **error)
{
    struct diff *diff = sequence_last_look(request, ENDING_TIME, error);
    bool comparable = diff != NULL;
    diff_free(diff);
    return comparable;
}

static enum diff_ending reason_to_end(const struct player *player)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t usual_round_us = (now_us - player->common.start_us) / player->round;
    if (now_us + usual_round_us > player->common.deadline_us)
        return ENDING_TIME;
    return player->round == MOST_ROUNDS ? ENDING_ROUNDS : ENDING_NONE;
}

static struct diff *play(struct player *player, GError **error)
{
    const struct diff_request *request = &player->rounds->request;
    g_autoptr(GRand) random = g_rand_new();
    for (player->round = 1;; player->round++) {
        if (!play_round(player, sequence_first_side(random), error))
            return NULL;
        player->ending = player->ending ?: reason_to_end(player);
        if (player->ending)
            return sequence_last_look(request, player->ending, error);
        struct diff *clear = NULL;
        if ((player->round == 1 && !check_comparable(request, error)) ||
            !sequence_look(request, player->plan->limit_pct, &clear, error) || clear)
            return clear;
    }
}

struct diff *rounds_play(struct rounds *rounds, const struct rounds_plan *plan, GError **error)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        rounds->runs[side] = g_array_new(FALSE, FALSE, sizeof(struct diff_run));
    struct player player = {.rounds = rounds, .plan = plan};
    struct diff *diff = NULL;
    if (make_directory(&player, error)) {
        int64_t now_us = g_get_monotonic_time();
        player.common = (struct trial){.run_options = plan->run_options,
                                       .signals = jobs_catch_signals(),
                                       .start_us = now_us,
                                       .deadline_us = now_us + (int64_t)(plan->max_seconds * 1e6),
                                       .progress = player.progress};
        diff = play(&player, error);
        progress_end();
        close(player.common.signals);
        tidy_directory(&player, !diff);
    }
    for (int side = 0; diff && side < SIDE_COUNT; side++) {
        g_autofree char *command = text_clean_line(plan->commands[side]);
        diff->sides[side].title = diff_string(diff, "%s", command);
    }
    g_free(player.directory);
    return diff;
}

void rounds_clear(struct rounds *rounds)
{
    for (int side = 0; side < SIDE_COUNT && rounds->runs[side]; side++) {
        for (unsigned i = 0; i < rounds->runs[side]->len; i++)
            profile_free(
                (struct profile *)g_array_index(rounds->runs[side], struct diff_run, i).profile);
        g_array_unref(rounds->runs[side]);
    }
}
