#include "symdb/index/gotable.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

/* A value that changes along the code, stored as pairs of differences. */
struct run {
    struct cursor c;
    link_addr end;
    uint32_t value;
};

static struct bytes rest_from(struct bytes whole, uint64_t offset)
{
    return bytes_part(whole, offset, whole.size - offset);
}

/* An external linker may merge the table into other data, where nothing marks its end. */
static struct bytes table_bytes(const struct elf_file *file, link_addr address)
{
    const struct section *own = elf_section(file, ".gopclntab");
    return own && own->header.sh_addr == address ? own->bytes : elf_bytes_at(file, address);
}

bool go_table_init(struct go_table *table, const struct elf_file *file, struct go_place place)
{
    struct bytes bytes = table_bytes(file, place.table);
    struct cursor c = cursor_at(bytes, 0);
    uint64_t magic = cursor_uint(&c, 6);
    table->quantum = cursor_u8(&c);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u8(&c) != 8)
        return false;

    table->text = place.text;
    table->count = cursor_uint(&c, 8);
    cursor_take(&c, 16); /* the number of files, and a start of text that may be unset */
    table->names = rest_from(bytes, cursor_uint(&c, 8));
    table->units = rest_from(bytes, cursor_uint(&c, 8));
    table->files = rest_from(bytes, cursor_uint(&c, 8));
    table->values = rest_from(bytes, cursor_uint(&c, 8));
    table->functions = rest_from(bytes, cursor_uint(&c, 8));
    return !c.failed && table->quantum && table->count && table->count < table->functions.size / 8;
}

link_addr go_table_entry(const struct go_table *table, uint64_t index)
{
    struct cursor entry = cursor_at(table->functions, index * 8);
    return table->text + cursor_uint(&entry, 4);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    if (index >= table->count)
        return false;
    struct cursor entry = cursor_at(table->functions, index * 8);
    function->range.low = table->text + cursor_uint(&entry, 4);
    struct cursor c = cursor_at(table->functions, cursor_uint(&entry, 4) + 4);
    function->range.high = table->text + cursor_uint(&entry, 4);
    function->name = bytes_string(table->names, cursor_uint(&c, 4));
    cursor_take(&c, 8); /* argument size, deferreturn */
    function->depths_at = (uint32_t)cursor_uint(&c, 4);
    function->files_at = (uint32_t)cursor_uint(&c, 4);
    function->lines_at = (uint32_t)cursor_uint(&c, 4);
    cursor_take(&c, 4);
    function->unit = (uint32_t)cursor_uint(&c, 4);
    return !c.failed && !entry.failed && function->name &&
           function->range.low < function->range.high;
}

static bool run_advance(struct run *run, const struct go_table *table, bool first)
{
    uint64_t zigzag = cursor_uleb(&run->c);
    if (!zigzag && !first)
        return false;
    run->value += (uint32_t)(zigzag >> 1 ^ -(zigzag & 1));
    run->end += (cursor_uleb(&run->c) & UINT32_MAX) * table->quantum;
    return !run->c.failed;
}

bool go_table_depth(const struct go_table *table, const struct go_function *function,
                    link_addr address, uint32_t *depth)
{
    struct run run = {cursor_at(table->values, function->depths_at), function->range.low,
                      UINT32_MAX};
    bool more = function->depths_at && run_advance(&run, table, true);
    while (more && run.end <= address)
        more = run_advance(&run, table, false);
    *depth = run.value;
    return more;
}

static const char *file_name(const struct go_table *table, uint64_t index)
{
    struct cursor c = cursor_at(table->units, index * 4);
    uint64_t offset = cursor_uint(&c, 4);
    return c.failed ? NULL : bytes_string(table->files, offset);
}

void go_table_rows(const struct go_table *table, const struct go_function *function, go_rows *rows)
{
    link_addr at = function->range.low;
    struct run file = {cursor_at(table->values, function->files_at), at, UINT32_MAX};
    struct run line = {cursor_at(table->values, function->lines_at), at, UINT32_MAX};
    bool more = function->files_at && function->lines_at && run_advance(&file, table, true) &&
                run_advance(&line, table, true);
    while (more && at < function->range.high) {
        vec_push(rows, (struct go_row){at, file_name(table, (uint64_t)function->unit + file.value),
                                       line.value});
        at = MIN(file.end, line.end);
        more = (file.end > at || run_advance(&file, table, false)) &&
               (line.end > at || run_advance(&line, table, false));
    }
}
