/* The fetch machine. The same source is compiled into the BPF program and, for tests, into
 * userspace; whoever includes it then defines the host_ functions.
 *
 * All state lives in memory that the verifier does not track, so each step looks the same to it
 * and its work does not grow with the programs. The bounds checks that look redundant
 * are for it. */
#pragma once

#include <stdbool.h>

#include "bpf/arithmetic.h"

#define MACHINE_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from checking one copy of a number and using another. */
#define MACHINE_PIN(variable) __asm__ volatile("" : "+r"(variable))

enum {
    MACHINE_COPY_STEP = 1024,
    MACHINE_STRING_STEP = 64,
    MACHINE_PAGE = 4096,
    /* Behind the room for chunks, so that a step that starts inside may end outside. */
    MACHINE_SLACK = MACHINE_COPY_STEP + 32,
};

struct machine {
    __u64 cell[FETCH_CELLS];
    __u32 fault[FETCH_CELLS];
    __u64 ip;
    struct fetch_key key;
    __u32 key_fault;
    __u32 pc, site_end, probe;
    __u32 copied; /* by the steps so far of the operation at pc */
    __u32 measure_fault;
    __u32 measure_signed;
    __u32 is_borrowed; /* from the pool */
    struct fetch_event event;
    __u8 data[];
};

_Static_assert(sizeof(struct machine) + MACHINE_SLACK <= FETCH_MACHINE_BYTES,
               "room for the machine");

MACHINE_INLINE __u32 host_room(void);
MACHINE_INLINE bool host_read(void *to, __u32 size, __u64 address);
MACHINE_INLINE __u64 host_context(struct machine *m, __u32 which);
MACHINE_INLINE void host_count(struct machine *m, __u32 counter);
MACHINE_INLINE void host_key_process(struct machine *m);
MACHINE_INLINE void host_save(struct machine *m, struct fetch_saved *note);
MACHINE_INLINE struct fetch_saved *host_recall(struct machine *m);
MACHINE_INLINE void host_forget(struct machine *m);
MACHINE_INLINE void host_save_chunks(struct machine *m);
MACHINE_INLINE bool host_restore_chunks(struct machine *m);
MACHINE_INLINE void host_pause(struct machine *m);
MACHINE_INLINE void host_submit(struct machine *m);
MACHINE_INLINE void host_tally(struct machine *m);

MACHINE_INLINE void machine_set(struct machine *m, __u8 cell, __u64 value, __u32 fault)
{
    m->cell[cell] = value;
    m->fault[cell] = fault;
}

MACHINE_INLINE __u32 machine_read_fault(const struct fetch_op *op, __u64 pointer)
{
    /* A constant pointer is all in imm. */
    bool is_null = !pointer && (op->a != FETCH_ZERO || !op->imm);
    return op->tag << FETCH_TAG_SHIFT | (is_null ? FETCH_NULL : FETCH_UNREADABLE);
}

/* Where the event's chunks have `offset`, or NULL past the room. */
MACHINE_INLINE __u8 *machine_data(struct machine *m, __u64 offset)
{
    MACHINE_PIN(offset);
    return offset <= host_room() ? m->data + offset : (__u8 *)0;
}

/* Ends the chunk whose bytes are in place. One that does not fit is left out. */
MACHINE_INLINE void machine_end_chunk(struct machine *m, __u16 slot, __u32 size, __u32 status)
{
    __u32 start = m->event.record.size, end = start + sizeof(struct fetch_chunk) + size;
    __u8 *header = machine_data(m, start), *padding = machine_data(m, end);
    m->copied = 0;
    if (!header || !padding)
        return;
    *(struct fetch_chunk *)header = (struct fetch_chunk){slot, (__u16)size, status};
    *(fetch_loose_word *)padding = 0;
    m->event.record.size = (__u16)((end + 7) & ~7U);
}

MACHINE_INLINE void machine_put_words(struct machine *m, __u16 slot, __u64 low, __u64 high,
                                      __u32 size, __u32 status)
{
    __u64 *words = (__u64 *)machine_data(m, m->event.record.size);
    if (words) {
        words[1] = low;
        words[2] = high;
    }
    machine_end_chunk(m, slot, size, status);
}

MACHINE_INLINE __u32 machine_find_nul(const __u8 *bytes)
{
    for (__u32 i = 0; i < MACHINE_STRING_STEP; i += 8) {
        __u64 word = *(const fetch_loose_word *)(bytes + i);
        __u64 zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
        /* The product's top byte is the position of the lowest marked byte. */
        if (zeros)
            return i + (__u32)((((zeros & -zeros) >> 7) * 0x0001020304050607) >> 56);
    }
    return MACHINE_STRING_STEP;
}

/* Copies one piece, never across a page. Returns whether the chunk is complete. */
MACHINE_INLINE bool machine_copy(struct machine *m, const struct fetch_op *op, __u64 pointer,
                                 __u64 length)
{
    bool string = op->code == FETCH_PUT_STRING;
    __u32 copied = m->copied, status = length > op->size ? FETCH_CUT : FETCH_OK;
    /* A string is read one byte past its limit, to see whether it ends there. */
    __u64 wanted = status ? (__u64)op->size + string : length;
    __u64 from = pointer + op->imm + copied, step = wanted - copied;
    __u64 most = string ? MACHINE_STRING_STEP : MACHINE_COPY_STEP;
    __u8 *to = machine_data(m, m->event.record.size + sizeof(struct fetch_chunk) + copied);
    if (!to) {
        m->copied = 0;
        return true;
    }
    step = fetch_least(fetch_least(step, most), MACHINE_PAGE - from % MACHINE_PAGE);
    MACHINE_PIN(step);
    if (step > MACHINE_COPY_STEP || (step && !host_read(to, (__u32)step, from))) {
        if (op->code == FETCH_PUT_STACK)
            machine_end_chunk(m, op->slot, copied, FETCH_OK);
        else
            machine_put_words(m, op->slot, from, 0, 8, machine_read_fault(op, pointer));
        return true;
    }
    __u32 nul = string ? machine_find_nul(to) : MACHINE_COPY_STEP;
    if (nul < step) {
        machine_end_chunk(m, op->slot, copied + nul, FETCH_OK);
        return true;
    }
    m->copied = copied + (__u32)step;
    if (m->copied < wanted)
        return false;
    machine_end_chunk(m, op->slot, (__u32)wanted - string, status);
    return true;
}

MACHINE_INLINE void machine_put_registers(struct machine *m)
{
    __u64 *words = (__u64 *)machine_data(m, m->event.record.size);
    if (words)
        for (int i = 0; i < FETCH_FLAGS; i++)
            words[1 + i] = m->cell[i];
    machine_end_chunk(m, FETCH_SLOT_REGISTERS, FETCH_REGISTER_BYTES, FETCH_OK);
}

MACHINE_INLINE void machine_begin(struct machine *m, const struct fetch_op *op)
{
    m->site_end = m->pc + op->span;
    m->probe = op->slot;
    m->cell[FETCH_BIAS] = m->ip - op->imm;
    m->event.record = (struct fetch_record){.site = op->tag};
    m->event.measure = 0;
    m->measure_fault = FETCH_REFUSED;
    m->key_fault = FETCH_NOT_SAVED;
    m->copied = 0;
}

MACHINE_INLINE void machine_restore_chunks(struct machine *m, const struct fetch_op *op)
{
    struct fetch_record *record = &m->event.record;
    __u32 site = record->site;
    bool found = !m->key_fault && host_restore_chunks(m);
    if (found)
        *record = (struct fetch_record){site, record->site + 1, record->size, record->size, 0};
    machine_set(m, op->dst, found, FETCH_OK);
}

MACHINE_INLINE void machine_remember(struct machine *m, const struct fetch_op *op)
{
    struct fetch_saved note = {m->cell[op->a], m->fault[op->a]}, *found;
    m->key.tag = op->tag;
    if (op->code == FETCH_RESTORE_CHUNKS) {
        machine_restore_chunks(m, op);
    } else if (op->code == FETCH_RECALL) {
        if (!m->key_fault && (found = host_recall(m)))
            machine_set(m, op->dst, found->value, (__u32)found->fault);
        else
            machine_set(m, op->dst, 0, FETCH_NOT_SAVED);
    } else if (m->key_fault) {
        return;
    } else if (op->code == FETCH_SAVE) {
        host_save(m, &note);
    } else if (op->code == FETCH_FORGET) {
        host_forget(m);
    } else {
        host_save_chunks(m);
    }
}

/* Runs the operation at m->pc, or one step of it. Returns whether to go on. */
MACHINE_INLINE bool machine_step(struct machine *m, const struct fetch_op *op)
{
    __u64 x = m->cell[op->a], y = m->cell[op->b] + op->imm, word = 0;
    __u32 fault = m->fault[op->a];
    if (!fault && m->fault[op->b]) {
        fault = m->fault[op->b];
        x = m->cell[op->b];
    }
    m->pc++;
    switch (op->code) {
    case FETCH_LOAD: {
        __u64 size = op->size;
        MACHINE_PIN(size);
        if (!fault && (size > 8 || !host_read(&word, (__u32)size, x + op->imm)))
            machine_set(m, op->dst, x + op->imm, machine_read_fault(op, x));
        else
            machine_set(m, op->dst, fault ? x : word, fault);
        break;
    }
    case FETCH_CONTEXT:
        machine_set(m, op->dst, host_context(m, op->size), FETCH_OK);
        break;
    case FETCH_FAIL:
        machine_set(m, op->dst, 0, op->tag << FETCH_TAG_SHIFT | FETCH_REFUSED);
        break;
    case FETCH_KNOWN:
        machine_set(m, op->dst, !fault, FETCH_OK);
        break;
    case FETCH_SKIP_UNLESS:
        if (fault || !x)
            m->pc += op->span;
        break;
    case FETCH_REQUIRE:
    case FETCH_STOP_UNLESS:
        if (op->code == FETCH_REQUIRE && (fault || !x))
            host_count(m, fault ? FETCH_UNDECIDED : FETCH_FILTERED);
        if (fault || !x)
            m->pc = m->site_end;
        break;
    case FETCH_COUNT:
        host_count(m, op->size);
        break;
    case FETCH_FRAME:
        m->key.owner = x;
        m->key.frame = y;
        m->key_fault = fault;
        host_key_process(m);
        break;
    case FETCH_SAVE:
    case FETCH_RECALL:
    case FETCH_FORGET:
    case FETCH_SAVE_CHUNKS:
    case FETCH_RESTORE_CHUNKS:
        machine_remember(m, op);
        break;
    case FETCH_PUT_WORDS:
        machine_put_words(m, op->slot, x, y, !fault && op->size == 16 ? 16 : 8, fault);
        break;
    case FETCH_PUT_MEMORY:
    case FETCH_PUT_STRING:
    case FETCH_PUT_STACK:
        if (fault)
            machine_put_words(m, op->slot, x, 0, 8, fault);
        else if (!machine_copy(m, op, x, op->code == FETCH_PUT_MEMORY ? m->cell[op->b] : ~0ULL))
            m->pc--;
        break;
    case FETCH_MEASURE:
        m->event.measure = x;
        m->measure_fault = fault;
        m->measure_signed = op->size;
        break;
    case FETCH_PAUSE:
        host_pause(m);
        break;
    case FETCH_BEGIN:
        machine_begin(m, op);
        break;
    case FETCH_PUT_REGISTERS:
        machine_put_registers(m);
        break;
    case FETCH_SUBMIT:
        host_submit(m);
        break;
    case FETCH_TALLY:
        host_tally(m);
        break;
    case FETCH_HALT:
        return false;
    default:
        if (!fault && !y && fetch_divides(op->code))
            fault = FETCH_DIVISION;
        machine_set(m, op->dst, fault ? x : fetch_arithmetic(op->code, x, y), fault);
    }
    return true;
}
