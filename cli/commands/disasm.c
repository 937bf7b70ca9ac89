#include <inttypes.h>

#include "cli/listing.h"
#include "symdb/base/path.h"
#include "symdb/files/elf_file.h"
#include "symdb/query/query.h"

struct disassembly {
    struct listing listing;
    uint64_t entry;
    struct symdb_frame at;
};

static void json_instruction(struct listing *listing, const struct instruction *insn)
{
    AUTO_FREE char *bytes = hex_of((struct bytes){insn->bytes, insn->length});
    json_open(listing, NULL, '{');
    json_number(listing, "address", insn->address);
    json_number(listing, "offset", insn->offset);
    json_number(listing, "size", insn->length);
    json_string(listing, "bytes", bytes);
    json_string(listing, "text", insn->text);
    json_frame(listing, insn->at);
    json_bool(listing, "probeable", !insn->refusal);
    if (insn->refusal)
        json_string(listing, "reason", insn->refusal);
    json_bool(listing, "emulated", insn->is_emulated);
    json_string(listing, "path", insn->path);
    json_close(listing, '}');
}

static void list_instruction(void *context, const struct instruction *insn)
{
    struct disassembly *d = context;
    struct listing *listing = &d->listing;
    if (listing->json) {
        json_instruction(listing, insn);
        return;
    }
    table_file(listing, insn->path);
    if (d->entry != insn->entry)
        table_heading(listing, "%s:", insn->subprogram);
    bool is_new_line =
        d->entry != insn->entry || d->at.file != insn->at.file || d->at.line != insn->at.line;
    d->entry = insn->entry;
    d->at = insn->at;
    table_format(listing, "  0x%" PRIx64, insn->address);
    table_format(listing, "%+" PRId64, (int64_t)(insn->address - insn->entry));
    table_source(listing, is_new_line && insn->at.file ? path_base(insn->at.file) : NULL,
                 insn->at.line);
    table_cell(listing, insn->text);
    if (insn->refusal)
        table_format(listing, "! can't be probed: %s", insn->refusal);
    table_end_row(listing);
}

static struct symdb_error *run(struct invocation *in)
{
    struct disassembly disassembly = {listing_for(in)};
    struct symdb_error *error =
        query_instructions(in->db, word_at(in, 1), list_instruction, &disassembly);
    listing_end(&disassembly.listing);
    return error;
}

const struct command DISASM_COMMAND = {
    "disasm",
    "TARGET FUNC",
    "show a function's instructions",
    "Shows each instruction with its address, its distance for FUNC+N and its source line, and "
    "marks\n"
    "those that can't be probed. In place of FUNC, any point shows the function that it is in.\n\n"
    "examples:\n"
    "  symtap disasm ./server handle\n"
    "  symtap disasm libc malloc",
    2,
    2,
    OPTIONS_POINT,
    true,
    run,
};
