/* Lengths, control flow, and what the kernel would make of a probe on each instruction. */
#include "symdb/arch/x86_64.h"
#include "symdb/base/long_nop.h"

static bool read_prefix(struct x86 *x, uint8_t byte)
{
    switch (byte) {
    case 0xf0:
        return x->lock = true;
    case 0xf2:
    case 0xf3:
        return x->repeat = true;
    case 0x66:
        return x->operand_size = true;
    case 0x67:
        return x->address_size = true;
    case 0x26:
    case 0x2e:
    case 0x36:
    case 0x3e:
        return x->flat_segment = true;
    case 0x64:
    case 0x65:
        return x->thread_segment = true;
    default:
        return false;
    }
}

struct x86 x86_parse(const uint8_t *bytes, size_t size)
{
    struct x86 x = {.rest = cursor_at((struct bytes){bytes, size}, 0)};
    struct cursor *c = &x.rest;
    uint8_t byte = cursor_u8(c);
    for (; read_prefix(&x, byte) || (byte & 0xf0) == 0x40; byte = cursor_u8(c))
        x.rex = (byte & 0xf0) == 0x40 ? byte : 0;
    x.is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (x.is_vector) {
        uint8_t first = cursor_u8(c);
        x.map = byte == 0xc5 ? 1 : first & (byte == 0xc4 ? 0x1f : 7);
        cursor_take(c, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        byte = cursor_u8(c);
    } else if (byte == 0x0f) {
        byte = cursor_u8(c);
        x.map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        byte = x.map > 1 ? cursor_u8(c) : byte;
    }
    x.opcode = byte;
    return x;
}

unsigned x86_register(unsigned encoded, bool extended)
{
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return extended ? R8 + (encoded & 7) : numbers[encoded & 7];
}

struct x86_operand x86_operand(struct x86 *x)
{
    uint8_t modrm = cursor_u8(&x->rest), mode = modrm >> 6, base = modrm & 7;
    struct x86_operand operand = {
        .group = modrm >> 3 & 7, .in_memory = mode != 3, .index = NO_REGISTER};
    operand.reg = (uint8_t)x86_register(operand.group, x->rex & REX_R);
    bool has_sib = operand.in_memory && base == 4;
    if (has_sib) {
        uint8_t sib = cursor_u8(&x->rest), index = (uint8_t)x86_register(sib >> 3, x->rex & REX_X);
        operand.index = index == RSP ? NO_REGISTER : index;
        operand.scale = sib >> 6;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    operand.base = !baseless ? (uint8_t)x86_register(base, x->rex & REX_B)
                   : has_sib ? NO_REGISTER
                             : RIP;
    if (baseless || mode == 1 || mode == 2)
        operand.displacement = cursor_int(&x->rest, mode == 1 ? 1 : 4);
    return operand;
}

static bool is_one_of(uint8_t opcode, const char *list)
{
    return opcode && strchr(list, opcode);
}

/* Capstone 4 fails on many of these, and gives wrong lengths for EVEX with embedded rounding and
 * for ud0 and ud1. They all follow one rule: a ModRM operand, and for some an immediate byte. */
static bool follows_length_rule(const struct x86 *x)
{
    if (x->is_vector)
        return x->map >= 1 && x->map <= 6 && x->map != 4;
    return x->map > 1 ||
           (x->map == 1 &&
            is_one_of(x->opcode, "\x01\x0d\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\xae\xb9\xc7\xff"));
}

static size_t length_by_rule(struct x86 x, const uint8_t *start)
{
    if (x.map != 1 || x.opcode != 0x77)
        x86_operand(&x);
    if (x.map == 3 || (x.map == 1 && is_one_of(x.opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6")))
        cursor_u8(&x.rest);
    return x.rest.failed ? 0 : (size_t)(x.rest.at - start);
}

/* Nine in ten instructions are of these few forms, and capstone, which also spells each one out,
 * takes ten times as long over them. 0 for any other. */
static size_t common_length(struct x86 x, const uint8_t *start)
{
    if (x.map || x.is_vector || x.lock || x.repeat || x.operand_size || x.address_size)
        return 0;
    switch (x.opcode) {
    case 0x50 ... 0x5f:
    case 0xc3:
        break; /* push, pop, ret */
    case 0x70 ... 0x7f:
    case 0xeb:
        cursor_take(&x.rest, 1);
        break; /* short jumps */
    case 0xe8:
    case 0xe9:
        cursor_take(&x.rest, 4);
        break;
    case 0xb8 ... 0xbf:
        cursor_take(&x.rest, x.rex & REX_W ? 8 : 4);
        break;
    case 0x01:
    case 0x03:
    case 0x29:
    case 0x31:
    case 0x39:
    case 0x3b:
    case 0x85:
    case 0x89:
    case 0x8b:
    case 0x81:
    case 0x83:
        x86_operand(&x);
        cursor_take(&x.rest, x.opcode == 0x81 ? 4 : x.opcode == 0x83);
        break;
    default:
        return 0;
    }
    return x.rest.failed ? 0 : (size_t)(x.rest.at - start);
}

static uint8_t group_of(struct x86 x)
{
    return x86_operand(&x).group;
}

static bool is_xbegin(const struct x86 *x)
{
    return x->map == 0 && x->opcode == 0xc7 && group_of(*x) == 7;
}

static enum flow flow_of(const struct x86 *x)
{
    uint8_t opcode = x->opcode;
    if (x->is_vector || x->map > 1)
        return FLOW_NEXT;
    if (x->map == 1)
        return (opcode & 0xf0) == 0x80             ? FLOW_BRANCH
               : is_one_of(opcode, "\x0b\xb9\xff") ? FLOW_STOP
                                                   : FLOW_NEXT;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || is_xbegin(x))
        return FLOW_BRANCH;
    switch (opcode) {
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc2:
    case 0xc3:
        return FLOW_RETURN;
    case 0xca:
    case 0xcb:
    case 0xcc:
    case 0xcf:
    case 0xf4:
        return FLOW_STOP;
    case 0xff:
        return group_of(*x) / 2 == 1   ? FLOW_CALL
               : group_of(*x) / 2 == 2 ? FLOW_INDIRECT_JUMP
                                       : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

static const char REFUSED[] = "the kernel refuses to probe this system instruction";

static const char *one_byte_hazard(const struct x86 *x)
{
    if (x->repeat && is_one_of(x->opcode, "\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf"))
        return "a probe on a repeated string instruction fires for each element";
    if (x->opcode == 0x9c || x->opcode == 0x9d)
        return "a probe on pushf or popf leaks the trap flag";
    if (x->opcode == 0x8f && group_of(*x))
        return "some kernels mishandle a probe on an XOP instruction";
    if (x->opcode == 0x90 && x->rex & REX_B)
        return "some kernels take this exchange for a nop";
    if (is_xbegin(x))
        return "xbegin can't run out of line";
    if (is_one_of(x->opcode, "\x6c\x6d\x6e\x6f\x8e\xca\xcb\xcc\xcd\xcf\xe4\xe5\xe6\xe7\xec\xed\xee"
                             "\xef\xf1\xf4\xfa\xfb") ||
        (x->opcode == 0xff && (group_of(*x) == 3 || group_of(*x) == 5)))
        return REFUSED;
    return NULL;
}

static const char *hazard_of(const struct x86 *x, const struct insn *insn)
{
    if (x->is_vector)
        return "some kernels mishandle a probe on a VEX or EVEX instruction";
    if (x->lock)
        return "the kernel refuses to probe an instruction with a lock prefix";
    if (x->flat_segment)
        return "the kernel refuses to probe an instruction with a segment or notrack prefix";
    if (x->operand_size && insn->target)
        return "the kernel refuses to probe a branch with a size prefix";
    if (x->map == 0)
        return one_byte_hazard(x);
    if (x->map == 1 && x->opcode == 0x05)
        return "a probe on syscall changes rcx";
    if (x->map == 1 &&
        (!x->opcode ||
         is_one_of(x->opcode, "\x01\x06\x07\x08\x09\x0b\x30\x32\x34\x35\x78\x79\xaa\xb9\xff")))
        return REFUSED;
    return NULL;
}

/* The runner keeps the kernel from doing this to its own probes: see attach/long_nops.h. */
static const char *caution_of(const struct insn *insn)
{
    if (is_long_nop((struct bytes){insn->bytes, insn->length}))
        return "Linux 6.18 to 7.1 turn a probe on a 5-byte nop into a call, which overwrites the "
               "red zone";
    return NULL;
}

bool x86_decode(struct decoder *decoder, size_t available, struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, available);
    if (x.rest.failed)
        return false;
    if (follows_length_rule(&x)) {
        insn->length = (uint8_t)length_by_rule(x, insn->bytes);
    } else if (!(insn->length = (uint8_t)common_length(x, insn->bytes))) {
        const cs_insn *read = decoder_ask_capstone(decoder, insn, available);
        insn->length = read ? (uint8_t)read->size : 0;
    }
    size_t head = (size_t)(x.rest.at - insn->bytes);
    if (insn->length < head)
        return false;
    insn->flow = flow_of(&x);
    bool direct =
        insn->flow >= FLOW_CALL && insn->flow <= FLOW_BRANCH && (x.map || x.opcode != 0xff);
    if (direct) {
        struct cursor c =
            cursor_at((struct bytes){insn->bytes, insn->length}, head + is_xbegin(&x));
        insn->target = insn->address + insn->length +
                       (uint64_t)cursor_int(&c, (unsigned)MIN(cursor_left(&c), 8));
    }
    bool plain = x.map == 0 && !x.is_vector;
    insn->hazard = hazard_of(&x, insn);
    insn->is_padding = plain ? (x.opcode == 0x90 && !x.rex && !x.repeat) || x.opcode == 0xcc
                             : x.map == 1 && x.opcode == 0x1f && !x.is_vector;
    insn->caution = caution_of(insn);
    insn->is_emulated =
        !insn->hazard && ((direct && !(plain && (x.opcode & 0xfc) == 0xe0)) ||
                          (plain && x.opcode == 0x90 && insn->length == 1) ||
                          (plain && (x.opcode & 0xf8) == 0x50 &&
                           (insn->length == 1 || (insn->length == 2 && x.rex == 0x41))));
    return true;
}
