#include "lockprof/observe/ledger.h"

#include "lockprof/base/clock.h"

enum {
    MOST_OWN_ACCOUNTS = 10000,
    MOST_SHARED_ACCOUNTS = 1000,
    TALLY_BYTES = 8 << 20,
};

struct tally tally_new(size_t entry_size)
{
    return (struct tally){.entries = g_array_new(FALSE, TRUE, (guint)entry_size)};
}

void tally_clear(struct tally *tally)
{
    g_clear_pointer(&tally->entries, g_array_unref);
    index_clear(&tally->index);
}

struct ledger *ledger_new(void)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){
        .start_ns = monotonic_ns(),
        .start_unix_ns = read_clock_ns(CLOCK_REALTIME),
        .accounts = g_array_new(FALSE, TRUE, sizeof(struct account)),
        .shared_accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .times = tally_new(sizeof(struct time_tally)),
        .chains = tally_new(sizeof(struct chain_tally)),
        .instances = tally_new(sizeof(struct instance)),
        .bins = tally_new(sizeof(struct bin_tally)),
        .waits = g_array_new(FALSE, FALSE, sizeof(struct wait_in_progress)),
        .last_waits = g_array_new(FALSE, FALSE, sizeof(struct wait_in_progress)),
        .long_holds = g_array_new(FALSE, FALSE, sizeof(struct long_hold)),
    };
    ledger_open_account(ledger, NAME_OTHER, 0);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    struct tally *tallies[] = {&ledger->times, &ledger->chains, &ledger->instances, &ledger->bins};
    for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
        tally_clear(tallies[i]);
    g_array_unref(ledger->accounts);
    g_array_unref(ledger->waits);
    g_array_unref(ledger->last_waits);
    g_array_unref(ledger->long_holds);
    g_hash_table_unref(ledger->shared_accounts);
    g_free(ledger);
}

uint32_t ledger_open_account(struct ledger *ledger, const char *name, int32_t tid)
{
    uint32_t next = ledger->accounts->len;
    if (next >= MOST_OWN_ACCOUNTS) {
        if (next >= MOST_OWN_ACCOUNTS + MOST_SHARED_ACCOUNTS)
            name = NAME_OTHER;
        uint32_t shared = GPOINTER_TO_UINT(g_hash_table_lookup(ledger->shared_accounts, name));
        if (shared)
            return shared;
        g_hash_table_insert(ledger->shared_accounts, g_strdup(name), GUINT_TO_POINTER(next));
        tid = 0;
    }
    struct account account = {.tid = tid};
    g_strlcpy(account.name, name, sizeof account.name);
    g_array_append_val(ledger->accounts, account);
    return next;
}

void *ledger_entry(struct ledger *ledger, struct tally *tally, const void *key, size_t size)
{
    size_t stride = g_array_get_element_size(tally->entries);
    if (tally->entries->len * stride < TALLY_BYTES)
        return index_entry(&tally->index, tally->entries, key, size);
    struct index_search search = index_search(&tally->index, key, size);
    for (uint32_t id; index_next(&search, &id);)
        if (memcmp(tally->entries->data + id * stride, key, size) == 0)
            return tally->entries->data + id * stride;
    ledger->incidents |= FOUND_FULL_TABLE;
    return NULL;
}
