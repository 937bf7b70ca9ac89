/* What the kernel would make of a probe on each instruction: see its arch/x86/kernel/uprobes.c.
 *
 * It emulates a few instructions. Any other it copies elsewhere and single-steps, with a register
 * standing in for a rip-relative base. A hazard is whatever goes wrong on some kernel
 * from 6.1 on. */
#include "symdb/arch/x86_64.h"

enum {
    MOST_PREFIXES = 4 /* that differ, in the kernel's decoder */
};

static const char SYSTEM[] = "the kernel refuses or mishandles a probe on this system instruction";
static const char REPEATED[] = "a probe on a repeated string instruction fires for each element";

/* The kernel takes the opcode after these prefixes for a one-byte opcode, perhaps that
 * of a jump. */
static const char *encoding_hazard(const struct x86 *x)
{
    if (x->has_rex2 || x->map == MAP_APX)
        return "the kernel refuses or mishandles a probe on an APX instruction";
    if (x->is_vector)
        return "some kernels mishandle a probe on a VEX or EVEX instruction";
    if (x->map == 0 && x->opcode == 0x8f && x86_group(*x))
        return "some kernels mishandle a probe on an XOP instruction";
    return NULL;
}

static const char *prefix_hazard(const struct x86 *x, const struct insn *insn)
{
    bool transfers = insn->flow != FLOW_NEXT && insn->flow != FLOW_STOP;

    if (x->lock)
        return "the kernel refuses to probe an instruction with a lock prefix";
    if (x->flat_segment)
        return "the kernel refuses to probe an instruction with a segment or notrack prefix";
    if (x->operand_size && insn->target)
        return "the kernel refuses to probe a branch with a size prefix";
    if (x->operand_size && transfers && !(x->rex & REX_W))
        return "the kernel takes no account of a size prefix on a call, jump or return";
    if (x->has_stray_rex || x->distinct_prefixes > MOST_PREFIXES)
        return "the kernel misreads an instruction with these prefixes";
    return NULL;
}

/* Where the kernel's opcode map has a hole, it sees no operand. The copy then runs with its
 * rip-relative displacement unchanged, and reads or writes some other place. */
static bool is_unknown_to_kernel(const struct x86 *x)
{
    uint8_t opcode = x->opcode;
    if (x->map == 0)
        return false;
    if (x->repeat && x->operand_size) /* it heeds only the last prefix */
        return true;

    /* movntss and movntsd; cmov and set with a needless prefix */
    if (x->map == 1)
        return x->repeat && (opcode == 0x2b || (opcode & 0xf0) == 0x40 || (opcode & 0xf0) == 0x90);

    /* All that is newer than SHA and AES: Key Locker, RAO-INT, and whatever comes next. */
    if (x->map == 2 && x->repeat)
        return !x86_is_one_of(opcode, "\xf0\xf1\xf6");
    return x->map == 2 && opcode > 0x41 &&
           !x86_is_one_of(opcode, "\xc8\xc9\xca\xcb\xcc\xcd\xcf\xdb\xdc\xdd\xde\xdf\xf0\xf1\xf6");
}

static const char *operand_hazard(struct x86 x)
{
    if (x.map == 2 && (x.opcode == 0x8a || x.opcode == 0x8b))
        return "the kernel refuses or mishandles a probe on movrs";
    if (is_unknown_to_kernel(&x) && x86_has_modrm(&x) && x86_operand(&x).base == RIP)
        return "some kernels overlook this rip-relative operand, and so use a wrong address";
    return NULL;
}

static const char *one_byte_hazard(const struct x86 *x)
{
    static const char strings[] = "\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf";
    static const char ports[] = "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef";
    static const char traps_and_segments[] = "\x8e\xca\xcb\xcc\xcd\xcf\xf1\xf4\xfa\xfb";
    bool is_far = x->opcode == 0xff && (x86_group(*x) == 3 || x86_group(*x) == 5);

    if (x->repeat && x86_is_one_of(x->opcode, strings))
        return REPEATED;
    if (x->opcode == 0x9c || x->opcode == 0x9d)
        return "a probe on pushf or popf leaks the trap flag";
    if (x->opcode == 0x90 && x->rex & REX_B)
        return "some kernels take this exchange for a nop";
    if (x86_is_xbegin(x))
        return "xbegin can't run out of line";
    if (is_far || x86_is_one_of(x->opcode, ports) || x86_is_one_of(x->opcode, traps_and_segments))
        return SYSTEM;
    return NULL;
}

static const char *two_byte_hazard(const struct x86 *x)
{
    static const char system[] =
        "\x01\x06\x07\x08\x09\x0b\x20\x21\x22\x23\x30\x32\x34\x35\x78\x79\xaa\xb9\xff";

    if (x->opcode == 0x05)
        return "a probe on syscall changes rcx";
    if (x->opcode == 0xa6 || x->opcode == 0xa7) /* VIA PadLock */
        return REPEATED;
    if (x->opcode == 0x00 || x86_is_one_of(x->opcode, system))
        return SYSTEM;
    return NULL;
}

const char *x86_hazard(const struct x86 *x, const struct insn *insn)
{
    const char *hazard = encoding_hazard(x);
    if (!hazard)
        hazard = prefix_hazard(x, insn);
    if (!hazard)
        hazard = operand_hazard(*x);
    if (hazard)
        return hazard;

    switch (x->map) {
    case 0:
        return one_byte_hazard(x);
    case 1:
        return two_byte_hazard(x);
    default:
        return NULL;
    }
}

/* What every kernel emulates. Later ones add longer nops. */
bool x86_is_emulated(const struct x86 *x, const struct insn *insn)
{
    if (insn->hazard)
        return false;
    if (x->map != 0)
        return insn->flow == FLOW_BRANCH;

    switch (x->opcode) {
    case 0x70 ... 0x7f:
    case 0xe8:
    case 0xe9:
    case 0xeb: /* direct jumps and calls */
        return true;
    case 0x50 ... 0x57: /* push */
        return insn->length == 1 || (insn->length == 2 && x->rex == (REX | REX_B));
    case 0x90: /* nop */
        return insn->length == 1;
    default:
        return false;
    }
}
