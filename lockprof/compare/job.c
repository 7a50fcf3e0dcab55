#include "lockprof/compare/job.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_US = 3 * G_USEC_PER_SEC,
    GRACE_STEP_MS = 50,
    PIPE_BYTES = 65536,
};

int jobs_catch_signals(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        sigaction(endings[i], NULL, &action);
        if (endings[i] != SIGHUP || action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&caught, endings[i]);
    }
    signal(SIGCHLD, SIG_DFL); /* if it were left ignored, the command's status would be lost */
    sigaddset(&caught, SIGCHLD);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

/*
 * In a group of its own, Ctrl-C does not reach the command, which would count as its failure.
 * Without the terminal, a prompt fails at once instead of stopping it. A new session would do both,
 * but would also change its share of the CPUs.
 */
static void set_up_child(G_GNUC_UNUSED void *unused)
{
    setpgid(0, 0);
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        ioctl(terminal, TIOCNOTTY);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool job_start(struct job *job, char **argv, char **environment, struct printout *printout,
               GError **error)
{
    *job = (struct job){.printout = printout};
    if (!g_spawn_async_with_pipes(NULL, argv, environment, G_SPAWN_DO_NOT_REAP_CHILD, set_up_child,
                                  NULL, &job->pid, NULL, &job->streams[0], &job->streams[1], error))
        return false;
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++)
        fcntl(job->streams[stream], F_SETFL, O_NONBLOCK);
    return true;
}

static void close_stream(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* One read empties a pipe, so a process that goes on writing cannot keep this one here. */
static void read_output(struct job *job)
{
    char bytes[PIPE_BYTES];
    for (int stream = 0; job && stream < PRINTOUT_STREAMS; stream++) {
        ssize_t size =
            job->streams[stream] < 0 ? -1 : read(job->streams[stream], bytes, sizeof bytes);
        if (size > 0)
            printout_add(job->printout, stream, bytes, (size_t)size);
        else if (size == 0)
            close_stream(&job->streams[stream]);
    }
}

/* The signal that asks for an end, or 0. */
static int read_signals(int descriptor)
{
    int ending = 0;
    for (struct signalfd_siginfo info; read(descriptor, &info, sizeof info) == sizeof info;)
        if (info.ssi_signo != SIGCHLD)
            ending = (int)info.ssi_signo;
    return ending;
}

/* It stays a zombie, which keeps its id, and so that of its group, from being used again. */
bool job_has_ended(const struct job *job)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)job->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

int jobs_await(struct job *job, struct job *other, int signals, int timeout_ms)
{
    struct pollfd descriptors[1 + 2 * PRINTOUT_STREAMS] = {{signals, POLLIN, 0}};
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++) {
        descriptors[1 + 2 * stream] = (struct pollfd){job->streams[stream], POLLIN, 0};
        descriptors[2 + 2 * stream] =
            (struct pollfd){other ? other->streams[stream] : -1, POLLIN, 0};
    }
    poll(descriptors, G_N_ELEMENTS(descriptors), timeout_ms);
    read_output(job);
    read_output(other);
    return read_signals(signals);
}

int job_finish(struct job *job, int signals)
{
    if (!job_has_ended(job)) {
        kill(-job->pid, SIGTERM);
        int64_t deadline_us = g_get_monotonic_time() + GRACE_US;
        int ending = 0;
        while (!ending && !job_has_ended(job) && g_get_monotonic_time() < deadline_us)
            ending = jobs_await(job, NULL, signals, GRACE_STEP_MS);
        kill(-job->pid, SIGKILL);
        /* It is still for the caller to obey. */
        if (ending)
            kill(getpid(), ending);
    }
    read_output(job);
    int status = 0;
    waitpid(job->pid, &status, 0);
    job->pid = 0;
    for (int stream = 0; stream < PRINTOUT_STREAMS; stream++)
        close_stream(&job->streams[stream]);
    printout_end(job->printout);
    return status;
}
