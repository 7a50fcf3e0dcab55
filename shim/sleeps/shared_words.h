/*
 * Sleeps on words that processes share. Their queues are listed on the board, where a waker in any
 * process takes the blame. A word in a named file is a queue of its own, named by its place there;
 * any other goes by the code that sleeps on it, which only processes of one family can read.
 */
#ifndef SHIM_SLEEPS_SHARED_WORDS_H
#define SHIM_SLEEPS_SHARED_WORDS_H

#include "shim/identity/sleep_sites.h"
#include "shim/sharing/sleep_notes.h"
#include "shim/sleeps/sleep_words.h"

struct shared_word {
    struct sleep_note *note; /* NULL if the word is private, or the board is out of reach */
    uint64_t key;
    wait_key queue;
};

/* Counts the caller among the sleepers of a word that may be shared. `code` is filled in. */
struct shared_word shared_word_join(const struct word_call *call, const struct sleep_site *code);

void shared_word_leave(const struct shared_word *word);

/* For a wake. The queue is 0 unless the word has sleepers that this process can name. */
struct shared_word shared_word_find(const struct word_call *call);

#endif
