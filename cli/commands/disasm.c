#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/listing.h"
#include "symdb/base/path.h"
#include "symdb/query/query.h"

struct disassembly {
    struct listing listing;

    /* Of the instruction before. */
    uint64_t entry;
    struct symdb_frame at;
};

static void json_instruction(struct listing *listing, const struct instruction *insn)
{
    AUTO_TEXT struct text bytes = {0};
    for (unsigned i = 0; i < insn->length; i++)
        text_format(&bytes, "%02x", insn->bytes[i]);

    struct json *json = listing_begin_object(listing);
    json_number(json, "address", insn->address);
    json_number(json, "offset", insn->offset);
    json_number(json, "size", insn->length);
    json_string(json, "bytes", text_string(&bytes));
    json_string(json, "text", insn->text);
    json_frame(json, insn->at);

    json_bool(json, "probeable", !insn->refusal);
    if (insn->refusal)
        json_string(json, "reason", insn->refusal);
    json_bool(json, "emulated", insn->is_emulated);
    json_string(json, "path", insn->path);
    listing_end_object(listing);
}

static void list_instruction(void *context, const struct instruction *insn)
{
    struct disassembly *disassembly = context;
    struct listing *listing = &disassembly->listing;
    if (listing->is_json) {
        json_instruction(listing, insn);
        return;
    }

    bool is_new_function = disassembly->entry != insn->entry;
    bool is_new_line = is_new_function || disassembly->at.file != insn->at.file ||
                       disassembly->at.line != insn->at.line;
    disassembly->entry = insn->entry;
    disassembly->at = insn->at;

    table_file(listing, insn->path);
    if (is_new_function)
        table_heading(listing, "%s:", insn->subprogram);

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
    struct disassembly disassembly = {.listing = listing_for(in)};
    struct symdb_error *error =
        query_instructions(in->db, word_at(in, 1), list_instruction, &disassembly);
    listing_end(&disassembly.listing);
    return error;
}

static const char HELP[] =
    "Shows each instruction with its address, its distance for FUNC+N and "
    "its source line, and marks\n"
    "those that can't be probed. In place of FUNC, any point shows the function that it is in.\n"
    "\n"
    "examples:\n"
    "  symtap disasm ./server handle\n"
    "  symtap disasm libc malloc";

const struct command DISASM_COMMAND = {
    .name = "disasm",
    .arguments = "TARGET FUNC",
    .summary = "show a function's instructions",
    .help = HELP,
    .least_words = 2,
    .most_words = 2,
    .options = OPTIONS_POINT,
    .has_target = true,
    .run = run,
};
