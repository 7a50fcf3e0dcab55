/* Sleeps that look alike, of which only the place in their threads' work tells cost from rest. */
#include "truth.h"

#include <semaphore.h>
#include <unistd.h>

#define CLIENTS 4

static struct tally total;

struct flag {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool is_up;
};

#define FLAG_DOWN                                                  \
    {                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false \
    }

/* The one wrapper of every sleep. With `poll_ns` it looks again that often. */
static FRAME void stay_until_up(struct flag *flag, int64_t poll_ns)
{
    pthread_mutex_lock(&flag->mutex);
    while (!flag->is_up) {
        struct timespec deadline = deadline_in(CLOCK_REALTIME, poll_ns);
        if (poll_ns)
            pthread_cond_timedwait(&flag->changed, &flag->mutex, &deadline);
        else
            pthread_cond_wait(&flag->changed, &flag->mutex);
    }
    flag->is_up = false;
    pthread_mutex_unlock(&flag->mutex);
    KEEP_FRAME();
}

static FRAME void put_up(struct flag *flag)
{
    pthread_mutex_lock(&flag->mutex);
    flag->is_up = true;
    pthread_mutex_unlock(&flag->mutex);
    pthread_cond_signal(&flag->changed);
    KEEP_FRAME();
}

static struct flag *seats[2 * CLIENTS + 1];
static int requests[2];

static FRAME void open_table(size_t client)
{
    if (client == CLIENTS) {
        sleep_ns(60 * MS);
        for (size_t i = 0; i < CLIENTS; i++)
            put_up(seats[i]);
        return;
    }
    int64_t began_ns = now_ns();
    stay_until_up(seats[client], 0);
    tally_merge(&total, &(struct tally){1, .wait_ns = now_ns() - began_ns});
}

#define CALLS(outer, inner)                \
    static FRAME void outer(size_t client) \
    {                                      \
        inner(client);                     \
        KEEP_FRAME();                      \
    }
CALLS(open_tables, open_table)
CALLS(prepare, open_tables)
CALLS(plan, prepare)
CALLS(execute, plan)
CALLS(parse, execute)
CALLS(dispatch, parse)

/* Its holder never sleeps there, and so is no peer by behaviour. */
static FRAME void handle_command(size_t client)
{
    char byte;
    if (client == CLIENTS) {
        sleep_ns(15 * MS);
        for (size_t i = 0; i < CLIENTS; i++)
            byte = (char)write(requests[1], "", 1);
    } else if (read(requests[0], &byte, 1) != 1) {
        return;
    }
    dispatch(client);
    KEEP_FRAME();
}

static FRAME void serve_connection(size_t client)
{
    while (keeps_going())
        handle_command(client);
    KEEP_FRAME();
}

static FRAME void await_disk_work(size_t seat)
{
    stay_until_up(seats[seat], 0);
    KEEP_FRAME();
}

static void *serve_table(void *number)
{
    if ((size_t)number > CLIENTS)
        await_disk_work((size_t)number);
    else
        serve_connection((size_t)number);
    KEEP_FRAME();
    return NULL;
}

/* It ends with its threads asleep, as a server's are. */
static void run_table(int64_t ns)
{
    if (pipe(requests) != 0)
        abort();
    for (size_t i = 0; i <= (size_t)2 * CLIENTS; i++) {
        seats[i] = malloc(sizeof *seats[i]);
        *seats[i] = (struct flag)FLAG_DOWN;
    }
    for (size_t i = 0; i <= (size_t)2 * CLIENTS; i++)
        start_thread_at(serve_table, (void *)i);
    sleep_ns(ns);
    truth_print("all", &total);
}

static struct flag turn = FLAG_DOWN;

static void *poll_for_turn(void *number)
{
    for (int i = 0; i < 3; i++) {
        if (number) {
            stay_until_up(&turn, 5 * MS);
        } else {
            sleep_ns(200 * MS);
            put_up(&turn);
        }
    }
    return NULL;
}

static void run_polling(int64_t ns)
{
    run_threads(poll_for_turn, 2, ns);
}

static sem_t tasks;

static FRAME void schedule(size_t task)
{
    sleep_ns((int64_t)task * 500 * US);
    sem_post(&tasks);
    KEEP_FRAME();
}
CALLS(finish_event, schedule)
CALLS(finish_pipeline, finish_event)
CALLS(finish_task, finish_pipeline)
CALLS(run_task, finish_task)

/* Two tasks are under way at a time, and each ends by handing out the next. */
static void *work_on_tasks(void *number)
{
    while (keeps_going()) {
        sem_wait(&tasks);
        run_task(1 + (size_t)number % 3);
    }
    return NULL;
}

static void run_task_pool(int64_t ns)
{
    sem_init(&tasks, 0, 2);
    run_threads(work_on_tasks, 8, ns);
}

static sem_t room;

static FRAME void log_line(void)
{
    int64_t began_ns = now_ns();
    sem_wait(&room);
    sem_post(&tasks);
    tally_merge(&total, &(struct tally){1, .wait_ns = now_ns() - began_ns});
}

static FRAME void write_line(void)
{
    sem_trywait(&tasks);
    sleep_ns(MS);
    sem_post(&room);
    KEEP_FRAME();
}

static void *log_or_write(void *number)
{
    while (keeps_going())
        (number ? log_line : write_line)();
    for (int i = 0; !number && i < CLIENTS; i++)
        write_line();
    return NULL;
}

static void run_full_queue(int64_t ns)
{
    sem_init(&room, 0, 0);
    sem_init(&tasks, 0, 0);
    run_threads(log_or_write, 1 + CLIENTS, ns);
    truth_print("all", &total);
}

static pthread_mutex_t receiver = PTHREAD_MUTEX_INITIALIZER;
static bool works_under_lock;

static FRAME void receive_and_work(void)
{
    if (works_under_lock)
        sem_wait(&tasks);
    pthread_mutex_lock(&receiver);
    if (works_under_lock)
        sleep_ns(10 * MS);
    else
        sem_wait(&tasks);
    pthread_mutex_unlock(&receiver);
    sleep_ns(200 * US);
}

static void *send_or_receive(void *number)
{
    while (keeps_going()) {
        if (number) {
            receive_and_work();
            continue;
        }
        sleep_ns(works_under_lock ? 39 * MS : 10 * MS);
        for (int i = 0; i < (works_under_lock ? CLIENTS : 1); i++)
            sem_post(&tasks);
    }
    for (int i = 0; !number && i < CLIENTS; i++)
        sem_post(&tasks);
    return NULL;
}

static void run_shared_receiver(int64_t ns)
{
    sem_init(&tasks, 0, 0);
    run_threads(send_or_receive, 1 + CLIENTS, ns);
}

static void run_work_under_lock(int64_t ns)
{
    works_under_lock = true;
    run_shared_receiver(ns);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"table", run_table},
        {"polling", run_polling},
        {"task_pool", run_task_pool},
        {"full_queue", run_full_queue},
        {"shared_receiver", run_shared_receiver},
        {"work_under_lock", run_work_under_lock},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
