#include "shim/unwind/row.h"

#include "shim/unwind/arch.h"

static bool is_in_frame(const struct row *row, int slot)
{
    return slot < 0 && slot > SLOT_AT_FP && -slot <= row->cfa_offset / 8;
}

static bool is_usual(const struct row *row)
{
    return !row->cfa_is_stored && is_in_frame(row, row->return_slot) &&
           (HAS_LINK_REGISTER || row->return_slot == -1) &&
           (row->fp_slot == SLOT_UNSAVED || is_in_frame(row, row->fp_slot));
}

/* On aarch64, gcc saves both registers at the far end of a frame, however large it is. */
static union rule rule_of_large_row(const struct row *row, union rule rule)
{
    int32_t shift = rule.cfa_words + 1;
    int32_t return_slot = row->return_slot + shift;
    int32_t fp_slot = row->fp_slot == SLOT_UNSAVED ? return_slot : row->fp_slot + shift;
    if (row->cfa_is_stored || row->return_slot >= 0 || return_slot <= 0 ||
        return_slot > INT16_MAX || fp_slot <= 0 || fp_slot > INT16_MAX)
        return rule_of_kind(RULE_UNKNOWN);
    rule.kind = RULE_LARGE;
    rule.return_slot = return_slot;
    rule.fp_slot = row->fp_slot == SLOT_UNSAVED ? SLOT_UNSAVED : fp_slot;
    return rule;
}

union rule rule_of_row(struct row *row)
{
    int64_t words = row->cfa_offset / 8;
    if (row->return_slot == SLOT_UNDEFINED)
        return rule_of_kind(RULE_ROOT);
    if (row->fp_slot == SLOT_UNDEFINED)
        row->fp_slot = SLOT_UNSAVED;
    if (row->cfa_register == NO_REGISTER || row->cfa_offset % 8 != 0 ||
        words > LARGEST_FRAME_WORDS || words < -LARGEST_FRAME_WORDS ||
        row->return_slot == SLOT_INEXPRESSIBLE || row->fp_slot == SLOT_INEXPRESSIBLE)
        return rule_of_kind(RULE_UNKNOWN);
    union rule rule = {.kind = row->cfa_is_stored ? RULE_REALIGNED : RULE_OFFSET,
                       .cfa_register = row->cfa_register,
                       .cfa_words = words};
    if (row->return_slot < INT16_MIN || row->fp_slot < INT16_MIN)
        return rule_of_large_row(row, rule);
    rule.fp_slot = row->fp_slot;
    rule.return_slot = row->return_slot;
    rule.is_usual_from_sp = is_usual(row) && row->cfa_register == REGISTER_SP;
    rule.is_usual_from_fp = is_usual(row) && row->cfa_register == REGISTER_FP;
    return rule;
}
