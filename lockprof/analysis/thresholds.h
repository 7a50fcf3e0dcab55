/* Every figure by which lockprof decides what to tell, each with its reason. */
#ifndef LOCKPROF_ANALYSIS_THRESHOLDS_H
#define LOCKPROF_ANALYSIS_THRESHOLDS_H

#include <stdint.h>

/* What matters at all. "Threads" are a time divided by the time covered. */
#define NOTABLE_THREADS 0.005 /* less is lost in any benchmark's noise */
#define NOTABLE_GIL_THREADS 0.1
#define NOTABLE_SINGLE_WAIT_NS 50000000 /* one such wait is felt, however rare */
#define STALL_NS INT64_C(100000000)     /* shorter waits in progress show in any busy service */
#define COSTLY_CPU_SHARE 0.05           /* of the CPU time, in calls on one lock */
#define RIVAL_SHARE 0.25                /* of the locks' total, for an other wait to be named */
#define DWARFING 4.0                    /* times the locks' total, for something else to lead */
#define MOST 0.5                        /* what "mostly" means */

/* What rules contention out. */
#define LEAST_MOMENTS 10    /* fewer looks can miss a busy lock altogether */
#define HIDING_THREADS 0.05 /* contention could hide in more unexplained time */

/* When thread time is of the same span as the total. */
#define LEAST_OBSERVED_SHARE 0.8 /* the observer starts a little after the shim */
#define MOST_UNPLACED_SHARE 0.1  /* of the wait: it misses threads that live very briefly */

/* What is worth a word. */
#define GUESS_ERROR 2.0 /* a wait with a wider interval, times itself, rests on a look or two */
#define LEADING_CAUSE_SHARE 0.3  /* of a lock's wait, for a cause to follow the headline */
#define NOTABLE_CAUSE_SHARE 0.1  /* for a further cause, and for a holder's second activity */
#define NOTABLE_SHARE 0.05       /* for a culprit, and for a kind of wait among a lock's */
#define NOTABLE_SITE_SHARE 0.01  /* lighter code is left to --by stack */
#define NOTABLE_TIME_SHARE 0.005 /* of the thread time that is not idle */
#define WHOLE_SHARE 0.995        /* it is printed as 100% */
#define NOTABLE_FALL 0.9 /* a caller's share is shown once it has fallen to this of the last */
#define MISSING_BLAME_SHARE 0.25 /* by less, sampling alone makes blame exceed a shared wait */
#define OVERSPENT 1.5            /* times the target, for the overhead to need explaining */

/* Groups of sleeps. */
#define SELDOM 0.1     /* a rarer behaviour is an accident of start-up or shutdown */
#define FEW_SLEEPS 100 /* as many as a program's threads make by meeting at its start and end */
#define HERD_LEAST_THREADS 4 /* it is assumed, since a profile may have lost its threads */
#define HERD_LEAST_SLEEPS 50 /* fewer say nothing of a habit */

/*
 * Where a sleep lies, in frames of the program's own. In the field trials, pools rest 1 to 6 frames
 * deep, and sleeps in mid-work are 9 to 36 deep.
 */
#define KIN_FRAMES 3     /* two may be the same wrappers around every thread's function */
#define TASK_FRAMES 3    /* a queue's own functions make less of a difference */
#define WORK_FRAMES 7    /* so far below a loop, a sleep is no longer in its queue */
#define WORK_JUNCTIONS 6 /* a loop, its queue and the start of its thread make up to five */
#define DEEP_FRAMES 8    /* so deep a sleep is in doubt, with no other evidence */
#define BUSY_SHARE 0.25  /* of its time, for a thread to be a stage that others may wait for */

/* Causes that the shim alone can show. */
#define NESTED_SHARE 0.2 /* of a hold that the inner wait takes, and of the outer wait */

/* Shortage of CPU. */
#define FULL_CPU_SHARE 0.15 /* with less free, only a thread that has just been woken finds one */

/* Gain. */
#define GAIN_WORTH_A_FIGURE 1.15 /* less is within what the estimate can tell */
#define GAIN_MOST 20             /* beyond, the threads were hardly seen to work at all */
#define GAIN_DOUBT 1.2 /* by so much it may exceed what the CPUs allow if all else grows too */
#define GAIN_LEAST_SEEN_SHARE 0.2 /* of the wait, in observed threads, for their time to tell */
#define GAIN_WORK_TO_ERROR 2.0    /* with less work left, 1 / (1 - f) could be anything */
#define GAIN_LEAST_WAITER 0.1 /* of the worst waiter's share: others are not what it holds back */

/* Advice. */
#define SHORT_HOLD_NS 5000.0 /* it costs less than putting a waiter to sleep and waking it */
#define OFTEN_PER_SECOND 10000.0
#define MANY_INSTANCES 4 /* among fewer, one is the hottest by chance */
#define HOT_SHARE 0.6
#define STARVED_HOLDS 10.0  /* a starved writer waits through this many readers' holds, */
#define STARVED_NS 1e6      /* at least this long, */
#define STARVED_THREADS 0.5 /* and by habit: one wait behind a preempted reader is none */

#endif
