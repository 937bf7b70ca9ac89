#include "symdb/dwarf/lines.h"

#include "symdb/base/path.h"

typedef VEC(struct line_file) file_list;

static void read_old_entries(struct cursor *c, file_list *entries, bool are_files)
{
    for (const char *name; *(name = cursor_string(c));) {
        vec_push(entries,
                 (struct line_file){.name = name, .directory = are_files ? cursor_uleb(c) : 0});
        for (int unused = 0; are_files && unused < 2; unused++)
            cursor_uleb(c);
    }
}

static void read_entries(struct dw_unit *unit, struct cursor *c, file_list *entries)
{
    struct dw_spec specs[UINT8_MAX];
    unsigned spec_count = cursor_u8(c);
    for (unsigned i = 0; i < spec_count; i++) {
        specs[i] = (struct dw_spec){.name = (uint16_t)cursor_uleb(c)};
        specs[i].form = (uint16_t)cursor_uleb(c);
        specs[i].size = (int8_t)form_size(unit, specs[i].form);
    }
    uint64_t count = cursor_uleb(c);
    if (count > cursor_left(c))
        cursor_fail(c);
    while (count-- && !c->failed) {
        struct line_file entry = {0};
        for (unsigned i = 0; i < spec_count; i++) {
            struct attr attr = attr_read(unit, &specs[i], c);
            if (attr.name == DW_LNCT_path)
                entry.name = attr_string(attr);
            else if (attr.name == DW_LNCT_directory_index)
                entry.directory = attr.value;
        }
        vec_push(entries, entry);
    }
}

static void read_files(struct line_table *table, unsigned offset_size, struct cursor *c)
{
    /* A 64-bit unit may have a 32-bit line table. */
    struct dw_unit sized = *table->unit;
    sized.offset_size = (uint8_t)offset_size;
    struct arena *arena = &table->unit->dwarf->arena;
    AUTO_VEC file_list directories = {0};
    AUTO_VEC file_list files = {0};
    if (table->version >= 5) {
        read_entries(&sized, c, &directories);
        read_entries(&sized, c, &files);
    } else {
        vec_push(&directories, (struct line_file){.name = table->unit->directory});
        vec_push(&files, (struct line_file){0});
        read_old_entries(c, &directories, false);
        read_old_entries(c, &files, true);
    }
    table->files = vec_keep(arena, &files);
    table->file_count = files.count;
    table->directories = arena_alloc(arena, directories.count, sizeof(char *));
    vec_each (directory, &directories)
        table->directories[table->directory_count++] = directory->name;
}

static bool read_header(struct line_table *table)
{
    struct cursor c = cursor_at(unit_section(table->unit, SECTION_LINE), table->unit->lines_offset);
    uint64_t length = cursor_uint(&c, 4);
    unsigned offset_size = length == UINT32_MAX ? 8 : 4;
    c = cursor_at(cursor_take(&c, offset_size == 8 ? cursor_uint(&c, 8) : length), 0);
    table->version = (uint8_t)cursor_uint(&c, 2);
    cursor_take(&c, table->version >= 5 ? 2 : 0);
    struct cursor header = cursor_at(cursor_take(&c, cursor_uint(&c, offset_size)), 0);
    table->program = cursor_take(&c, cursor_left(&c));
    table->address_step = cursor_u8(&header);
    cursor_take(&header, table->version >= 4);
    table->default_is_stmt = cursor_u8(&header);
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->opcode_base = cursor_u8(&header);
    table->operand_counts = cursor_take(&header, table->opcode_base - 1U);
    read_files(table, offset_size, &header);
    return !c.failed && !header.failed && table->line_range && table->version >= 2 &&
           table->version <= 5;
}

struct line_table *unit_lines(struct dw_unit *unit)
{
    unit = unit_home(unit);
    if (unit->has_lines && !unit->lines) {
        struct line_table *table = arena_new(&unit->dwarf->arena, struct line_table);
        table->unit = unit;
        unit->has_lines = read_header(table);
        unit->lines = unit->has_lines ? table : NULL;
        if (!unit->has_lines)
            dwarf_note_damage(unit->dwarf);
    }
    return unit->lines;
}

const char *line_file_path(struct line_table *table, uint64_t index)
{
    if (!table || index >= table->file_count)
        return NULL;
    struct line_file *file = &table->files[index];
    if (!file->path && file->name && file->directory < table->directory_count) {
        /* Directory 0 is the compiler's own, and the others are relative to it. */
        const char *named = file->directory ? table->directories[file->directory] : NULL;
        AUTO_FREE char *directory = path_join(table->directories[0], named ? named : "");
        AUTO_FREE char *path = path_join(directory, file->name);
        file->path = string_set_keep(&table->unit->dwarf->paths, path);
    }
    return file->path;
}

const char *attr_path(struct attr attr)
{
    return attr.form ? line_file_path(unit_lines(attr.unit), attr.value) : NULL;
}

static struct line_row first_state(const struct line_table *table)
{
    return (struct line_row){.file = 1, .line = 1, .is_stmt = table->default_is_stmt};
}

struct line_reader lines_open(const struct line_table *table, uint64_t position)
{
    return (struct line_reader){table, cursor_at(table->program, position), first_state(table)};
}

uint64_t lines_position(const struct line_reader *reader)
{
    return (uint64_t)(reader->program.at - reader->table->program.data);
}

static void advance(struct line_reader *reader, uint64_t steps)
{
    reader->state.address += steps * reader->table->address_step;
    if (steps)
        reader->state.view = 0;
}

/* This and the next return whether the operation makes a row. */
static bool run_extended(struct line_reader *reader)
{
    struct cursor c = cursor_at(cursor_take(&reader->program, cursor_uleb(&reader->program)), 0);
    unsigned opcode = cursor_u8(&c);
    /* Zeros have taken the place of operations. Every row after them would be off. */
    if (!opcode)
        cursor_fail(&reader->program);
    if (opcode == DW_LNE_set_address) {
        reader->state.address = cursor_uint(&c, 8);
        reader->state.view = 0;
    }
    reader->state.ends_sequence = opcode == DW_LNE_end_sequence;
    return reader->state.ends_sequence;
}

static bool run_standard(struct line_reader *reader, unsigned opcode)
{
    const struct line_table *table = reader->table;
    struct cursor *c = &reader->program;
    struct line_row *state = &reader->state;
    switch (opcode) {
    case 0:
        return run_extended(reader);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        advance(reader, cursor_uleb(c));
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(c);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(c);
        break;
    case DW_LNS_set_column:
        state->column = (uint32_t)cursor_uleb(c);
        break;
    case DW_LNS_negate_stmt:
        state->is_stmt = !state->is_stmt;
        break;
    case DW_LNS_const_add_pc:
        advance(reader, (255U - table->opcode_base) / table->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_uint(c, 2);
        break;
    case DW_LNS_set_prologue_end:
        state->prologue_end = true;
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(c);
    }
    return false;
}

bool lines_next(struct line_reader *reader, struct line_row *row)
{
    const struct line_table *table = reader->table;
    while (cursor_left(&reader->program)) {
        unsigned opcode = cursor_u8(&reader->program);
        if (opcode >= table->opcode_base) {
            opcode -= table->opcode_base;
            advance(reader, opcode / table->line_range);
            reader->state.line += (uint32_t)(table->line_base + (int)(opcode % table->line_range));
        } else if (!run_standard(reader, opcode)) {
            continue;
        }
        *row = reader->state;
        reader->state.view++;
        reader->state.prologue_end = false;
        if (row->ends_sequence)
            reader->state = first_state(table);
        return true;
    }
    return false;
}
