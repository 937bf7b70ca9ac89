/* Notes which sequences of line rows have statements of which files. */
#include "symdb/dwarf/lines.h"
#include "symdb/index/findings.h"

typedef VEC(uint32_t) file_numbers;

static void add_sequence(struct findings *found, struct line_table *table,
                         struct ix_sequence sequence, const struct ix_use *uses,
                         const file_numbers *touched)
{
    vec_each (file, touched) {
        const char *path = line_file_path(table, *file);
        struct found_use use = {path ? string_set_keep(&found->strings, path) : NULL, uses[*file]};
        use.use.sequence = (uint32_t)found->sequences.count;
        if (path)
            vec_push(&found->uses, use);
    }
    vec_push(&found->sequences, sequence);
}

void scan_lines(struct findings *found, struct dw_unit *unit, const struct elf_file *binary)
{
    /* Partial and type units point at a line table only for its file names. */
    unsigned tag = die_tag(unit_root(unit));
    struct line_table *table =
        tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit ? unit_lines(unit) : NULL;
    if (!table)
        return;
    AUTO_FREE struct ix_use *uses = must_calloc(table->file_count, sizeof(*uses));
    AUTO_VEC file_numbers touched = {0};
    struct line_reader reader = lines_open(table, 0);
    struct ix_sequence sequence = {.unit = unit->number};
    bool started = false;
    for (struct line_row row; lines_next(&reader, &row);) {
        sequence.range.low = started ? sequence.range.low : row.address;
        started = !row.ends_sequence;
        if (row.ends_sequence) {
            sequence.range.high = row.address;
            bool is_kept =
                row.address > sequence.range.low && elf_is_code(binary, sequence.range.low);
            if (is_kept && !elf_is_code(binary, row.address - 1))
                dwarf_note_damage(unit->dwarf);
            else if (is_kept)
                add_sequence(found, table, sequence, uses, &touched);
            while (touched.count)
                uses[touched.at[--touched.count]] = (struct ix_use){0};
            sequence.position = (uint32_t)lines_position(&reader);
        } else if (row.is_stmt && row.line && row.file < table->file_count) {
            if (!uses[row.file].lines)
                vec_push(&touched, row.file);
            use_add_line(&uses[row.file], row.line);
        }
    }
    if (!dwarf_is_padding(cursor_at(table->program, sequence.position)))
        dwarf_note_damage(unit->dwarf);
}

static void add_go_rows(struct findings *found, const go_rows *rows)
{
    size_t first = found->uses.count;
    vec_each (row, rows) {
        if (!row->file || !row->line)
            continue;
        const char *path = string_set_keep(&found->strings, row->file);
        size_t i = first;
        while (i < found->uses.count && found->uses.at[i].path != path)
            i++;
        if (i == found->uses.count)
            vec_push(&found->uses,
                     (struct found_use){path, {.sequence = (uint32_t)found->sequences.count}});
        use_add_line(&found->uses.at[i].use, row->line);
    }
}

void scan_go_table(struct findings *found, const struct elf_file *binary)
{
    struct go_table table;
    struct go_function function;
    AUTO_VEC go_rows rows = {0};

    found->go_verdict = go_module_find(binary, &found->go);
    if (found->go_verdict != GO_PROVEN || !go_table_init(&table, binary, found->go))
        return;

    for (uint32_t i = 0; i < table.count; i++) {
        if (!go_table_function(&table, i, &function) || !elf_is_code(binary, function.range.low))
            continue;
        rows.count = 0;
        go_table_rows(&table, &function, &rows);
        add_go_rows(found, &rows);
        vec_push(&found->sequences, (struct ix_sequence){function.range, SEQUENCE_OF_GO, i});
        uint32_t size = (uint32_t)(function.range.high - function.range.low);
        uint32_t number =
            findings_function(found, function.name, rows.count ? rows.at[0].file : NULL,
                              rows.count ? rows.at[0].line : 0, 0);
        vec_push(&found->instances, (struct found_instance){function.range.low, number, 0});
        vec_push(&found->bodies, (struct ix_body){function.range.low, size, number});
    }
}
