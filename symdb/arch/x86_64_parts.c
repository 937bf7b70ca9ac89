/* Takes an instruction apart: prefixes, opcode and ModRM operand. */
#include "symdb/arch/x86_64.h"

enum {
    PREFIX_EVEX = 0x62,
    PREFIX_VEX3 = 0xc4,
    PREFIX_VEX2 = 0xc5,
    PREFIX_REX2 = 0xd5
};

static bool read_legacy_prefix(struct x86 *x, uint8_t byte)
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

/* Returns the first byte that is neither a legacy prefix nor REX. */
static uint8_t read_prefixes(struct x86 *x)
{
    const uint8_t *start = x->rest.at;
    for (size_t count = 0;; count++) {
        uint8_t byte = cursor_u8(&x->rest);
        bool is_rex = (byte & 0xf0) == REX;
        if (!is_rex && !read_legacy_prefix(x, byte))
            return byte;

        x->has_stray_rex |= x->rex != 0;
        x->rex = is_rex ? byte : 0;
        x->distinct_prefixes += !is_rex && !memchr(start, byte, count);
    }
}

/* From its highest bit, the payload is: the map, R4, X4, B4, and then a REX's W, R, X and B. */
static void read_rex2(struct x86 *x)
{
    uint8_t payload = cursor_u8(&x->rest);
    x->has_rex2 = true;
    x->map = payload >> 7;
    x->rex_high = payload >> 4 & 7;
    x->rex = REX | (payload & 0x0f);
}

/* From their highest bits, with ~ for what is stored inverted, the three bytes are:
 *   ~R ~X ~B ~R4 B4 map(3)    W ~V(4) ~X4 prefix(2)    other(3) ND ~V4 other(3) */
static void read_evex(struct x86 *x)
{
    uint8_t first = cursor_u8(&x->rest), second = cursor_u8(&x->rest), third = cursor_u8(&x->rest);
    x->map = first & 7;
    x->rex = REX | (~first >> 5 & 7) | (second & 0x80 ? REX_W : 0);
    x->rex_high =
        (first & 0x10 ? 0 : REX_R) | (second & 0x04 ? 0 : REX_X) | (first & 0x08 ? REX_B : 0);
    if (x->map != MAP_APX)
        return;

    x->operand_size = (second & 3) == 1;
    x->repeat = (second & 3) >= 2; /* f3 or f2 */
    x->has_new_destination = third & 0x10;
    x->new_destination =
        third & 0x08 ? (uint8_t)x86_register(~second >> 3, !(second & 0x40)) : APX_REGISTER;
}

/* Reads what selects the opcode map. False if `byte` is itself the opcode. */
static bool read_escape(struct x86 *x, uint8_t byte)
{
    x->is_vector = byte == PREFIX_VEX2 || byte == PREFIX_VEX3 || byte == PREFIX_EVEX;
    switch (byte) {
    case PREFIX_REX2:
        read_rex2(x);
        return true;
    case PREFIX_EVEX:
        read_evex(x);
        return true;
    case PREFIX_VEX3:
        x->map = cursor_u8(&x->rest) & 0x1f;
        cursor_u8(&x->rest);
        return true;
    case PREFIX_VEX2:
        x->map = 1;
        cursor_u8(&x->rest);
        return true;
    case 0x0f:
        x->map = 1;
        if (cursor_left(&x->rest) && (*x->rest.at == 0x38 || *x->rest.at == 0x3a))
            x->map = cursor_u8(&x->rest) == 0x38 ? 2 : 3;
        return true;
    default:
        return false;
    }
}

struct x86 x86_parse(const uint8_t *bytes, size_t size)
{
    struct x86 x = {.rest = cursor_at((struct bytes){bytes, size}, 0)};
    uint8_t byte = read_prefixes(&x);
    x.opcode = read_escape(&x, byte) ? cursor_u8(&x.rest) : byte;
    return x;
}

unsigned x86_register(unsigned encoded, bool extended)
{
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return extended ? R8 + (encoded & 7) : numbers[encoded & 7];
}

uint8_t x86_register_in(const struct x86 *x, unsigned encoded, unsigned rex_bit)
{
    return x->rex_high & rex_bit ? APX_REGISTER : (uint8_t)x86_register(encoded, x->rex & rex_bit);
}

bool x86_has_modrm(const struct x86 *x)
{
    uint8_t opcode = x->opcode;
    if (x->map > 1)
        return true;
    if (x->is_vector)
        return opcode != 0x77;
    if (x->map == 1)
        return (opcode & 0xf0) != 0x80 && (opcode & 0xf8) != 0x30 && (opcode & 0xf8) != 0xc8 &&
               !x86_is_one_of(opcode, "\x05\x06\x07\x08\x09\x0b\x0e\x77\xa0\xa1\xa2\xa8\xa9\xaa");
    if (opcode < 0x40)
        return (opcode & 7) < 4;
    return (opcode & 0xf0) == 0x80 || (opcode & 0xf8) == 0xd8 ||
           x86_is_one_of(opcode, "\x63\x69\x6b\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3\xf6\xf7\xfe\xff");
}

struct x86_operand x86_operand(struct x86 *x)
{
    uint8_t modrm = cursor_u8(&x->rest), mode = modrm >> 6, base = modrm & 7;
    struct x86_operand operand = {
        .group = modrm >> 3 & 7, .in_memory = mode != 3, .index = NO_REGISTER};
    operand.reg = x86_register_in(x, operand.group, REX_R);

    bool has_sib = operand.in_memory && base == 4;
    if (has_sib) {
        uint8_t sib = cursor_u8(&x->rest), index = x86_register_in(x, sib >> 3, REX_X);
        operand.index = index == RSP ? NO_REGISTER : index;
        operand.scale = sib >> 6;
        base = sib & 7;
    }

    bool baseless = mode == 0 && base == 5;
    if (baseless)
        operand.base = has_sib ? NO_REGISTER : RIP;
    else
        operand.base = x86_register_in(x, base, REX_B);
    if (baseless || mode == 1 || mode == 2)
        operand.displacement = cursor_int(&x->rest, mode == 1 ? 1 : 4);
    return operand;
}

uint8_t x86_group(struct x86 x)
{
    return x86_operand(&x).group;
}

bool x86_is_one_of(uint8_t opcode, const char *list)
{
    return opcode && strchr(list, opcode);
}

bool x86_is_xbegin(const struct x86 *x)
{
    return x->map == 0 && x->opcode == 0xc7 && x86_group(*x) == 7;
}
