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

/* The kernel takes the opcode after these prefixes for a one-byte opcode, perhaps a jump's. */
static const char *encoding_hazard(const struct x86 *x)
{
    if (x->has_rex2 || x->map == MAP_APX)
        return "the kernel refuses or mishandles a probe on an APX instruction";
    if (x->is_vector)
        return "some kernels mishandle a probe on a VEX or EVEX instruction";
    if (x86_is(x, OP_POP_RM) && x86_group(*x))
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
    static const char crc_and_carry[] = "\xf0\xf1\xf6"; /* crc32 or movbe; adcx or adox */
    static const char sha_and_aes[] = "\xc8\xc9\xca\xcb\xcc\xcd\xcf\xdb\xdc\xdd\xde\xdf";
    uint8_t opcode = x->opcode;

    if (x->map == MAP_ONE_BYTE)
        return false;
    if (x->repeat && x->operand_size) /* it heeds only the last prefix */
        return true;

    if (x->map == MAP_0F) {
        /* With the prefix, these are movntss or movntsd, and a cmov or set that needs none. */
        bool is_cmov = opcode_within(opcode, OP_0F_CMOV_FIRST, OP_0F_CMOV_LAST);
        bool is_set = opcode_within(opcode, OP_0F_SET_FIRST, OP_0F_SET_LAST);
        return x->repeat && (opcode == OP_0F_MOVNT || is_cmov || is_set);
    }

    /* All that is newer than SHA and AES: Key Locker, RAO-INT, and whatever comes next. */
    if (x->map != MAP_0F38 || x86_is_one_of(opcode, crc_and_carry))
        return false;
    return x->repeat || (opcode > OP_0F38_LAST_SSE && !x86_is_one_of(opcode, sha_and_aes));
}

static const char *operand_hazard(struct x86 x)
{
    if (x.map == MAP_0F38 && (x.opcode == OP_0F38_MOVRS_8 || x.opcode == OP_0F38_MOVRS))
        return "the kernel refuses or mishandles a probe on movrs";
    if (is_unknown_to_kernel(&x) && x86_has_modrm(&x) && x86_operand(&x).base == RIP)
        return "some kernels overlook this rip-relative operand, and so use a wrong address";
    return NULL;
}

static bool is_far_call_or_jump(const struct x86 *x)
{
    if (x->opcode != OP_GROUP5)
        return false;

    uint8_t group = x86_group(*x);
    return group == GROUP5_CALL_FAR || group == GROUP5_JMP_FAR;
}

static const char *one_byte_hazard(const struct x86 *x)
{
    static const char strings[] = "\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf";
    static const char ports[] = "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef";
    static const char traps_and_segments[] = "\x8e\xca\xcb"     /* mov to a segment, far returns */
                                             "\xcc\xcd\xcf\xf1" /* int3, int, iret, int1 */
                                             "\xf4\xfa\xfb";    /* hlt, cli, sti */

    if (x->repeat && x86_is_one_of(x->opcode, strings))
        return REPEATED;
    if (x->opcode == OP_PUSHF || x->opcode == OP_POPF)
        return "a probe on pushf or popf leaks the trap flag";
    if (x->opcode == OP_NOP && x->rex & REX_B)
        return "some kernels take this exchange for a nop";
    if (x86_is_xbegin(x))
        return "xbegin can't run out of line";
    if (is_far_call_or_jump(x) || x86_is_one_of(x->opcode, ports) ||
        x86_is_one_of(x->opcode, traps_and_segments))
        return SYSTEM;
    return NULL;
}

static const char *two_byte_hazard(const struct x86 *x)
{
    static const char system[] = "\x01\x06\x07\x08\x09" /* group 7, clts, sysret, invd, wbinvd */
                                 "\x0b\xb9\xff"         /* ud2, ud1, ud0 */
                                 "\x20\x21\x22\x23"     /* mov of control and debug registers */
                                 "\x30\x32\x34\x35"     /* wrmsr, rdmsr, sysenter, sysexit */
                                 "\x78\x79\xaa";        /* vmread, vmwrite, rsm */

    if (x->opcode == OP_0F_SYSCALL)
        return "a probe on syscall changes rcx";
    if (x->opcode == OP_0F_PADLOCK_HASH || x->opcode == OP_0F_PADLOCK_CRYPT)
        return REPEATED;
    if (x->opcode == OP_0F_GROUP6 || x86_is_one_of(x->opcode, system))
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
    case MAP_ONE_BYTE:
        return one_byte_hazard(x);
    case MAP_0F:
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
    if (x->map != MAP_ONE_BYTE)
        return insn->flow == FLOW_BRANCH;

    switch (x->opcode) {
    case OP_JCC_FIRST ... OP_JCC_LAST:
    case OP_CALL:
    case OP_JMP:
    case OP_JMP_SHORT:
        return true;
    case OP_PUSH_FIRST ... OP_PUSH_LAST:
        return insn->length == 1 || (insn->length == 2 && x->rex == (REX | REX_B));
    case OP_NOP:
        return insn->length == 1;
    default:
        return false;
    }
}
