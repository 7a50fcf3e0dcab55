#include "shim/unwind/cfi.h"

#include "shim/unwind/arch.h"
#include "shim/unwind/row.h"

enum instruction {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f
};

enum operation {
    OP_DEREF = 0x06,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70
};

enum {
    REMEMBERED_ROWS = 4 /* compilers nest one deep */
};

struct machine {
    const struct cfi *cfi;
    struct cursor *cursor;
    uintptr_t location;
    uintptr_t target;
    struct row row;
    struct row initial;
    struct row remembered[REMEMBERED_ROWS];
    unsigned remembered_count;
};

static void set_slot(struct machine *machine, uint64_t number, int32_t slot)
{
    if (number == REGISTER_FP)
        machine->row.fp_slot = slot;
    else if (number == machine->cfi->return_register)
        machine->row.return_slot = slot;
}

static void save_at(struct machine *machine, uint64_t number, uint64_t factored_offset)
{
    int64_t offset = (int64_t)(factored_offset * machine->cfi->data_alignment);
    int64_t words = offset / 8;
    bool fits = offset % 8 == 0 && words != 0 && words != SLOT_AT_FP &&
                words >= -LARGEST_FRAME_WORDS && words <= INT16_MAX;
    set_slot(machine, number, (int32_t)(fits ? words : SLOT_INEXPRESSIBLE));
}

static void restore(struct machine *machine, uint64_t number)
{
    const struct row *initial = &machine->initial;
    set_slot(machine, number, number == REGISTER_FP ? initial->fp_slot : initial->return_slot);
}

static void set_cfa_register(struct row *row, uint64_t number)
{
    row->cfa_register = number < REGISTER_PC ? number : NO_REGISTER;
    row->cfa_is_stored = false;
}

/* The rest of x86-64's rule for a PLT entry: 8 more once the entry has pushed its index. */
static bool read_plt_expression(struct machine *machine)
{
    enum {
        PC_AND_15 = 0x1a3f0080,
        GE_SHL_3_PLUS = 0x2224332a
    };
    bool starts_right = cursor_unsigned(machine->cursor, 4) == PC_AND_15;
    unsigned pushed_from = cursor_byte(machine->cursor) - OP_LIT0;
    if ((machine->target & 15) >= pushed_from)
        machine->row.cfa_offset = (int64_t)((uint64_t)machine->row.cfa_offset + 8);
    return starts_right && cursor_unsigned(machine->cursor, 4) == GE_SHL_3_PLUS;
}

/* Compilers and linkers emit two expressions: for a realigned stack, and for the PLT. */
static void define_cfa_by_expression(struct machine *machine)
{
    enum {
        PLT_TAIL_BYTES = 9
    };
    struct cursor *cursor = machine->cursor;
    struct row *row = &machine->row;
    uintptr_t end = cursor_block_end(cursor);
    set_cfa_register(row, (uint64_t)cursor_byte(cursor) - OP_BREG0);
    if (row->cfa_register != NO_REGISTER)
        row->cfa_offset = cursor_sleb(cursor);
    if (end - cursor->at == 1 && cursor_byte(cursor) == OP_DEREF)
        row->cfa_is_stored = true;
    else if (end - cursor->at != PLT_TAIL_BYTES || !read_plt_expression(machine))
        row->cfa_register = NO_REGISTER;
    cursor->at = end;
}

static void save_by_expression(struct machine *machine, uint64_t number, bool gives_address)
{
    struct cursor *cursor = machine->cursor;
    uintptr_t end = cursor_block_end(cursor);
    bool is_at_fp = gives_address && number == REGISTER_FP && end - cursor->at == 2 &&
                    cursor_unsigned(cursor, 2) == OP_BREG0 + REGISTER_FP;
    set_slot(machine, number, is_at_fp ? SLOT_AT_FP : SLOT_INEXPRESSIBLE);
    cursor->at = end;
}

/* The instructions whose first operand is a register. */
static void execute_on_register(struct machine *machine, uint8_t instruction, uint64_t number)
{
    struct cursor *cursor = machine->cursor;
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
        save_at(machine, number, cursor_uleb(cursor));
        break;
    case CFA_OFFSET_EXTENDED_SF:
        save_at(machine, number, cursor_sleb(cursor));
        break;
    case CFA_RESTORE_EXTENDED:
        restore(machine, number);
        break;
    case CFA_UNDEFINED:
        set_slot(machine, number, SLOT_UNDEFINED);
        break;
    case CFA_SAME_VALUE:
        set_slot(machine, number, SLOT_UNSAVED);
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        cursor_uleb(cursor);
        set_slot(machine, number, SLOT_INEXPRESSIBLE);
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        save_by_expression(machine, number, instruction == CFA_EXPRESSION);
        break;
    case CFA_DEF_CFA:
        set_cfa_register(&machine->row, number);
        machine->row.cfa_offset = (int64_t)cursor_uleb(cursor);
        break;
    case CFA_DEF_CFA_SF:
        set_cfa_register(&machine->row, number);
        machine->row.cfa_offset = (int64_t)(cursor_sleb(cursor) * machine->cfi->data_alignment);
        break;
    case CFA_DEF_CFA_REGISTER:
        set_cfa_register(&machine->row, number);
        break;
    default:
        cursor->failed = true;
    }
}

static void execute_extended(struct machine *machine, uint8_t instruction)
{
    struct cursor *cursor = machine->cursor;
    switch (instruction) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
        break;
    case CFA_SET_LOC:
        machine->location = cursor_pointer(cursor, machine->cfi->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += cursor_unsigned(cursor, 1U << (instruction - CFA_ADVANCE_LOC1)) *
                             machine->cfi->code_alignment;
        break;
    case CFA_REMEMBER_STATE:
        cursor->failed |= machine->remembered_count == REMEMBERED_ROWS;
        if (!cursor->failed)
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case CFA_RESTORE_STATE:
        cursor->failed |= machine->remembered_count == 0;
        if (!cursor->failed)
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case CFA_DEF_CFA_OFFSET:
        machine->row.cfa_offset = (int64_t)cursor_uleb(cursor);
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        machine->row.cfa_offset = (int64_t)(cursor_sleb(cursor) * machine->cfi->data_alignment);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        define_cfa_by_expression(machine);
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb(cursor);
        break;
    default:
        execute_on_register(machine, instruction, cursor_uleb(cursor));
    }
}

static void run(struct machine *machine, struct range instructions)
{
    struct cursor *cursor = machine->cursor;
    cursor->at = instructions.low;
    cursor->end = instructions.high;
    while (cursor->at < cursor->end && !cursor->failed && machine->location <= machine->target) {
        uint8_t instruction = cursor_byte(cursor);
        uint8_t operand = instruction & CFA_OPERAND_MASK;
        if (instruction >= CFA_RESTORE)
            restore(machine, operand);
        else if (instruction >= CFA_OFFSET)
            save_at(machine, operand, cursor_uleb(cursor));
        else if (instruction >= CFA_ADVANCE_LOC)
            machine->location += operand * machine->cfi->code_alignment;
        else
            execute_extended(machine, instruction);
    }
}

union rule cfi_rule(const struct cfi *cfi, struct cursor *cursor, uintptr_t address)
{
    struct machine machine = {.cfi = cfi,
                              .cursor = cursor,
                              .location = cfi->code.low,
                              .target = address,
                              .row.cfa_register = NO_REGISTER};
    run(&machine, cfi->common);
    machine.initial = machine.row;
    run(&machine, cfi->own);
    return cursor->failed ? rule_of_kind(RULE_UNKNOWN) : rule_of_row(&machine.row);
}
