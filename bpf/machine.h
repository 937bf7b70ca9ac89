/* The fetch machine. The same source is compiled into the BPF program and, for tests, into
 * userspace; whoever includes it then defines the host_ functions.
 *
 * All state lives in memory that the verifier does not track, so each step looks the same to it
 * and its work does not grow with the programs. The bounds checks that look redundant are for it.
 */
#pragma once

#include <stdbool.h>

#include "bpf/arithmetic.h"

#define MACHINE_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from checking one copy of a number and using another. */
#define MACHINE_PIN(variable) __asm__ volatile("" : "+r"(variable))

enum {
    /* The most bytes that one step copies. A longer chunk takes several. */
    MACHINE_COPY_STEP = 1024,
    MACHINE_STRING_STEP = 64,
    MACHINE_PAGE = 4096,
    /* Behind the room for chunks, so that a step that starts inside may end outside. */
    MACHINE_SLACK = MACHINE_COPY_STEP + 32,
};

/* A call of a routine that has not returned yet. */
struct machine_call {
    __u32 return_to;
    __u16 slot, chunk_offset;
};

struct machine {
    __u64 cell[FETCH_CELLS];
    __u32 fault[FETCH_CELLS]; /* of each cell; see enum fetch_fault */
    __u64 ip;                 /* the run-time address of the hit */
    __u64 vectors;            /* for host_vector, and 0 when a hit begins */

    struct fetch_key key; /* as the last FETCH_FRAME has set it */
    __u32 key_fault;

    __u32 pc;       /* the position of the next operation */
    __u32 site_end; /* that of the first after this site's */
    __u32 probe;    /* whose site this is */
    __u32 copied;   /* by the steps so far of the operation at pc */

    __u32 measure_fault;
    __u32 measure_signed;
    __u32 is_borrowed; /* from the host's pool of machines */

    __u32 fuel, call_depth;
    struct machine_call calls[FETCH_DEEPEST_CALLS];
    struct fetch_event event;
    __u8 data[]; /* the event's chunks */
};

_Static_assert(sizeof(struct machine) + MACHINE_SLACK <= FETCH_MACHINE_BYTES,
               "room for the machine");

/* What the host provides. */

/* How many bytes of `data` the chunks may take. */
MACHINE_INLINE __u32 host_room(void);
/* From the target's memory: all of the bytes, or else it fails. */
MACHINE_INLINE bool host_read(void *to, __u32 size, __u64 address);
/* The low word of a vector register. False if it can't be had at this hit. */
MACHINE_INLINE bool host_vector(struct machine *m, __u32 number, __u64 *value);
/* `which` is an enum fetch_context, and `counter` an enum fetch_counter. */
MACHINE_INLINE __u64 host_context(struct machine *m, __u32 which);
MACHINE_INLINE void host_count(struct machine *m, __u32 counter);

/* Sets the process and the epoch of m->key. The five after it work on what has that key. */
MACHINE_INLINE void host_key_process(struct machine *m);
MACHINE_INLINE void host_save(struct machine *m, struct fetch_saved *saved);
MACHINE_INLINE struct fetch_saved *host_recall(struct machine *m);
MACHINE_INLINE void host_forget(struct machine *m);
/* These two copy the event's record with its chunks. */
MACHINE_INLINE void host_save_chunks(struct machine *m);
MACHINE_INLINE bool host_restore_chunks(struct machine *m);

/* The operations of the same names. */
MACHINE_INLINE void host_pause(struct machine *m);
MACHINE_INLINE void host_submit(struct machine *m);
MACHINE_INLINE void host_tally(struct machine *m);

/* Cells. */

MACHINE_INLINE void machine_set(struct machine *m, __u8 cell, __u64 value, __u32 fault)
{
    m->cell[cell] = value;
    m->fault[cell] = fault;
}

/* For a read that has failed. `pointer` is its address without the offset. */
MACHINE_INLINE __u32 machine_read_fault(const struct fetch_op *op, __u64 pointer)
{
    /* A constant pointer is all in imm. */
    bool is_null = !pointer && (op->a != FETCH_ZERO || !op->imm);
    return op->tag << FETCH_TAG_SHIFT | (is_null ? FETCH_NULL : FETCH_UNREADABLE);
}

/* A cell that a failed read has faulted holds the address. */
MACHINE_INLINE void machine_load(struct machine *m, const struct fetch_op *op, __u64 pointer,
                                 __u32 fault)
{
    __u64 word = 0;
    __u64 size = op->size;
    MACHINE_PIN(size);

    if (fault)
        machine_set(m, op->dst, pointer, fault);
    else if (size <= FETCH_ONE_WORD && host_read(&word, (__u32)size, pointer + op->imm))
        machine_set(m, op->dst, word, FETCH_OK);
    else
        machine_set(m, op->dst, pointer + op->imm, machine_read_fault(op, pointer));
}

MACHINE_INLINE void machine_vector(struct machine *m, const struct fetch_op *op)
{
    __u64 word = 0;
    if (host_vector(m, op->size, &word))
        machine_set(m, op->dst, word, FETCH_OK);
    else
        machine_set(m, op->dst, 0, op->tag << FETCH_TAG_SHIFT | FETCH_REFUSED);
}

MACHINE_INLINE void machine_compute(struct machine *m, const struct fetch_op *op, __u64 x, __u64 y,
                                    __u32 fault)
{
    if (!fault && !y && fetch_divides(op->code))
        fault = FETCH_DIVISION;
    machine_set(m, op->dst, fault ? x : fetch_arithmetic(op->code, x, y), fault);
}

/* Chunks. The bytes of one are written first, and its header then makes it part of the event. */

/* Where the event's chunks have `offset`, or NULL past the room. */
MACHINE_INLINE __u8 *machine_data(struct machine *m, __u64 offset)
{
    MACHINE_PIN(offset);
    return offset <= host_room() ? m->data + offset : (__u8 *)0;
}

/* The next chunk as words, of which the first is its header. NULL if there is no room. */
MACHINE_INLINE __u64 *machine_next_chunk(struct machine *m)
{
    return (__u64 *)machine_data(m, m->event.record.size);
}

/* Ends the chunk whose bytes are in place. One that does not fit is left out. */
MACHINE_INLINE void machine_end_chunk(struct machine *m, __u16 slot, __u32 size, __u32 status)
{
    __u32 start = m->event.record.size;
    __u32 end = start + sizeof(struct fetch_chunk) + size;
    struct fetch_chunk *header = (struct fetch_chunk *)machine_data(m, start);
    fetch_loose_word *padding = (fetch_loose_word *)machine_data(m, end);
    m->copied = 0;
    if (!header || !padding)
        return;

    *header = (struct fetch_chunk){.slot = slot, .size = (__u16)size, .status = status};
    *padding = 0;
    m->event.record.size = (__u16)((end + FETCH_ONE_WORD - 1) & -FETCH_ONE_WORD);
}

MACHINE_INLINE void machine_put_words(struct machine *m, __u16 slot, __u64 low, __u64 high,
                                      __u32 size, __u32 status)
{
    __u64 *words = machine_next_chunk(m);
    if (words) {
        words[1] = low;
        words[2] = high;
    }
    machine_end_chunk(m, slot, size, status);
}

MACHINE_INLINE void machine_put_fault(struct machine *m, __u16 slot, __u64 address, __u32 fault)
{
    machine_put_words(m, slot, address, 0, FETCH_ONE_WORD, fault);
}

MACHINE_INLINE void machine_put_registers(struct machine *m)
{
    __u64 *words = machine_next_chunk(m);
    if (words)
        for (int i = 0; i < FETCH_REGISTERS; i++)
            words[1 + i] = m->cell[i];
    machine_end_chunk(m, FETCH_SLOT_REGISTERS, FETCH_REGISTER_BYTES, FETCH_OK);
}

/* The position of the first NUL, or MACHINE_STRING_STEP if so many bytes have none. */
MACHINE_INLINE __u32 machine_find_byte(const __u8 *bytes, __u8 byte)
{
    for (__u32 i = 0; i < MACHINE_STRING_STEP; i += FETCH_ONE_WORD) {
        /* This sets the top bit of the first byte that is zero, and of none before it. */
        __u64 word = *(const fetch_loose_word *)(bytes + i) ^ byte * 0x0101010101010101ULL;
        __u64 marks = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
        if (!marks)
            continue;

        /* Byte n gives 1 << 8n, which shifts the constant's byte of value n to the top. */
        __u64 first = (marks & -marks) >> 7;
        return i + (__u32)((first * 0x0001020304050607) >> 56);
    }
    return MACHINE_STRING_STEP;
}

/* Copies the next piece of a chunk of memory, never across a page. Returns whether the chunk is
 * complete. */
MACHINE_INLINE bool machine_copy(struct machine *m, const struct fetch_op *op, __u64 pointer,
                                 __u64 length)
{
    /* A string is read one byte past its limit, to see whether it ends there. */
    bool is_string = op->code == FETCH_PUT_STRING;
    __u32 lookahead = is_string ? 1 : 0;
    __u32 status = length > op->size ? FETCH_CUT : FETCH_OK;
    __u64 wanted = status == FETCH_CUT ? (__u64)op->size + lookahead : length;

    __u32 copied = m->copied;
    __u64 from = pointer + op->imm + copied;
    __u8 *to = machine_data(m, m->event.record.size + sizeof(struct fetch_chunk) + copied);
    if (!to) {
        m->copied = 0;
        return true;
    }

    __u64 step = fetch_least(wanted - copied, is_string ? MACHINE_STRING_STEP : MACHINE_COPY_STEP);
    step = fetch_least(step, MACHINE_PAGE - from % MACHINE_PAGE);
    MACHINE_PIN(step);
    if (step > MACHINE_COPY_STEP || (step && !host_read(to, (__u32)step, from))) {
        if (op->code == FETCH_PUT_STACK)
            machine_end_chunk(m, op->slot, copied, FETCH_OK);
        else
            machine_put_fault(m, op->slot, from, machine_read_fault(op, pointer));
        return true;
    }

    __u32 nul = is_string ? machine_find_byte(to, 0) : MACHINE_COPY_STEP;
    if (nul < step) {
        machine_end_chunk(m, op->slot, copied + nul, FETCH_OK);
        return true;
    }

    m->copied = copied + (__u32)step;
    if (m->copied < wanted)
        return false;
    machine_end_chunk(m, op->slot, (__u32)wanted - lookahead, status);
    return true;
}

/* The operation is run again until its chunk is complete. */
MACHINE_INLINE void machine_put_memory(struct machine *m, const struct fetch_op *op, __u64 pointer,
                                       __u32 fault)
{
    if (fault) {
        machine_put_fault(m, op->slot, pointer, fault);
        return;
    }

    /* A string and a stack go on for as far as the operation's limit lets them. */
    __u64 length = op->code == FETCH_PUT_MEMORY ? m->cell[op->b] : ~0ULL;
    if (!machine_copy(m, op, pointer, length))
        m->pc--;
}

/* Saved values and saved chunks. Nothing is saved or found under a faulted key. */

MACHINE_INLINE void machine_set_key(struct machine *m, __u64 owner, __u64 frame, __u32 fault)
{
    m->key.owner = owner;
    m->key.frame = frame;
    m->key_fault = fault;
    host_key_process(m);
}

/* Returns whether the key can be used. */
MACHINE_INLINE bool machine_tag_key(struct machine *m, const struct fetch_op *op)
{
    m->key.tag = op->tag;
    return !m->key_fault;
}

MACHINE_INLINE void machine_save(struct machine *m, const struct fetch_op *op)
{
    struct fetch_saved saved = {.value = m->cell[op->a], .fault = m->fault[op->a]};
    if (machine_tag_key(m, op))
        host_save(m, &saved);
}

MACHINE_INLINE void machine_recall(struct machine *m, const struct fetch_op *op)
{
    struct fetch_saved *saved = machine_tag_key(m, op) ? host_recall(m) : (struct fetch_saved *)0;
    if (saved)
        machine_set(m, op->dst, saved->value, (__u32)saved->fault);
    else
        machine_set(m, op->dst, 0, FETCH_NOT_SAVED);
}

MACHINE_INLINE void machine_restore_chunks(struct machine *m, const struct fetch_op *op)
{
    struct fetch_record *record = &m->event.record;
    __u32 own_site = record->site;

    /* The host overwrites the record with that of the site that has saved the chunks. */
    bool found = machine_tag_key(m, op) && host_restore_chunks(m);
    if (found) {
        record->origin = record->site + 1;
        record->origin_size = record->size;
        record->site = own_site;
        record->bucket = 0;
    }
    machine_set(m, op->dst, found, FETCH_OK);
}

/* Control. */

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
    m->fuel = FETCH_FUEL;
    m->call_depth = 0;
}

/* One step of FETCH_FIND, never across a page. Returns whether the search has ended. */
MACHINE_INLINE bool machine_search(struct machine *m, const struct fetch_op *op, __u64 start,
                                   __u64 end)
{
    __u64 from = start + m->copied;
    if (from >= end) {
        machine_set(m, op->dst, end, FETCH_OK);
        return true;
    }

    /* The room behind the last chunk is free. */
    __u8 *copy = machine_data(m, m->event.record.size);
    if (!copy || !m->fuel || m->copied >= FETCH_LONGEST_SEARCH) {
        machine_set(m, op->dst, 0, op->tag << FETCH_TAG_SHIFT | FETCH_REFUSED);
        return true;
    }

    __u64 step = fetch_least(fetch_least(end - from, MACHINE_STRING_STEP),
                             MACHINE_PAGE - from % MACHINE_PAGE);
    MACHINE_PIN(step);
    if (step > MACHINE_STRING_STEP || !host_read(copy, (__u32)step, from)) {
        machine_set(m, op->dst, from, FETCH_UNREADABLE);
        return true;
    }

    __u32 position = machine_find_byte(copy, (__u8)op->size);
    if (position < step)
        machine_set(m, op->dst, from + position, FETCH_OK);
    m->copied += (__u32)step;
    m->fuel--;
    return position < step;
}

MACHINE_INLINE void machine_find(struct machine *m, const struct fetch_op *op, __u64 x, __u64 y,
                                 __u32 fault)
{
    if (fault)
        machine_set(m, op->dst, x, fault);
    else if (machine_search(m, op, x, y))
        m->copied = 0;
    else
        m->pc--;
}

MACHINE_INLINE void machine_repeat(struct machine *m, const struct fetch_op *op)
{
    __u8 turns = op->dst;
    if (m->fault[turns])
        return;
    if (!m->cell[turns] || !m->fuel) {
        machine_set(m, turns, 0, op->tag << FETCH_TAG_SHIFT | FETCH_REFUSED);
        return;
    }

    m->cell[turns]--;
    m->fuel--;
    m->pc -= op->span + 1;
}

/* An element's own chunks must never be written without the one that starts it, or they would pass
 * for those of the element before. */
MACHINE_INLINE void machine_element(struct machine *m, const struct fetch_op *op, __u64 x,
                                    __u32 fault)
{
    __u8 elements = op->dst;
    bool fits = m->event.record.size + sizeof(struct fetch_chunk) + FETCH_ONE_WORD <= host_room();
    if (fault)
        machine_set(m, elements, x, fault);
    if (fault || !m->cell[elements] || !fits) {
        m->pc += op->span;
        return;
    }

    m->cell[elements]--;
    machine_put_words(m, op->slot, x, 0, FETCH_ONE_WORD, FETCH_OK);
}

/* A call that is not made leaves no chunk. */
MACHINE_INLINE void machine_call(struct machine *m, const struct fetch_op *op)
{
    __u64 depth = m->call_depth;
    __u16 start = m->event.record.size;
    MACHINE_PIN(depth);
    if (depth >= FETCH_DEEPEST_CALLS || !m->fuel ||
        start + sizeof(struct fetch_chunk) > host_room())
        return;

    m->calls[depth] =
        (struct machine_call){.return_to = m->pc, .slot = op->slot, .chunk_offset = start};
    m->call_depth++;
    m->fuel--;
    m->event.record.size += sizeof(struct fetch_chunk);
    m->pc = (__u32)op->imm;
}

MACHINE_INLINE void machine_return(struct machine *m)
{
    __u64 depth = --m->call_depth % FETCH_DEEPEST_CALLS;
    struct machine_call call = m->calls[depth];

    struct fetch_chunk *header = (struct fetch_chunk *)machine_data(m, call.chunk_offset);
    __u16 size = (__u16)(m->event.record.size - call.chunk_offset - sizeof(*header));
    if (header)
        *header = (struct fetch_chunk){.slot = call.slot, .size = size, .status = FETCH_OK};
    m->pc = call.return_to;
}

MACHINE_INLINE void machine_require(struct machine *m, __u64 condition, __u32 fault)
{
    if (!fault && condition)
        return;

    host_count(m, fault ? FETCH_UNDECIDED : FETCH_FILTERED);
    m->pc = m->site_end;
}

/* Runs the operation at m->pc, or one step of it. Returns whether to go on. */
MACHINE_INLINE bool machine_step(struct machine *m, const struct fetch_op *op)
{
    __u64 x = m->cell[op->a];
    __u64 y = m->cell[op->b] + op->imm;

    /* The first fault of the two is passed on, and x is then the address that goes with it. */
    __u32 fault = m->fault[op->a];
    if (!fault && m->fault[op->b]) {
        fault = m->fault[op->b];
        x = m->cell[op->b];
    }

    m->pc++;
    switch (op->code) {
    case FETCH_LOAD:
        machine_load(m, op, x, fault);
        break;
    case FETCH_VECTOR:
        machine_vector(m, op);
        break;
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
    case FETCH_STOP_UNLESS:
        if (fault || !x)
            m->pc = m->site_end;
        break;
    case FETCH_REQUIRE:
        machine_require(m, x, fault);
        break;
    case FETCH_COUNT:
        host_count(m, op->size);
        break;

    case FETCH_FRAME:
        machine_set_key(m, x, y, fault);
        break;
    case FETCH_SAVE:
        machine_save(m, op);
        break;
    case FETCH_RECALL:
        machine_recall(m, op);
        break;
    case FETCH_FORGET:
        if (machine_tag_key(m, op))
            host_forget(m);
        break;
    case FETCH_SAVE_CHUNKS:
        if (machine_tag_key(m, op))
            host_save_chunks(m);
        break;
    case FETCH_RESTORE_CHUNKS:
        machine_restore_chunks(m, op);
        break;

    case FETCH_PUT_WORDS: {
        bool has_high_word = !fault && op->size == FETCH_TWO_WORDS;
        __u32 size = has_high_word ? FETCH_TWO_WORDS : FETCH_ONE_WORD;
        machine_put_words(m, op->slot, x, y, size, fault);
        break;
    }
    case FETCH_PUT_MEMORY:
    case FETCH_PUT_STRING:
    case FETCH_PUT_STACK:
        machine_put_memory(m, op, x, fault);
        break;
    case FETCH_PUT_REGISTERS:
        machine_put_registers(m);
        break;
    case FETCH_MEASURE:
        m->event.measure = x;
        m->measure_fault = fault;
        m->measure_signed = op->size;
        break;

    case FETCH_FIND:
        machine_find(m, op, x, y, fault);
        break;
    case FETCH_REPEAT:
        machine_repeat(m, op);
        break;
    case FETCH_ELEMENT:
        machine_element(m, op, x, fault);
        break;
    case FETCH_CALL:
        machine_call(m, op);
        break;
    case FETCH_RETURN:
        machine_return(m);
        break;
    case FETCH_BEGIN:
        machine_begin(m, op);
        break;
    case FETCH_PAUSE:
        host_pause(m);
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
        machine_compute(m, op, x, y, fault);
        break;
    }
    return true;
}
