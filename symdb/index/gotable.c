#include "symdb/index/gotable.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0;
static const uint32_t MAGIC_1_20 = 0xfffffff1;

enum {
    MAGIC_SIZE = 6, /* with the two zeros after it */
    POINTER_SIZE = 8,
    ENTRY_SIZE = 8, /* in `functions`: the offsets of a function's code and of its record */
};

/* Reads one of Go's "pc-value" tables: a value that changes along a function's code, stored as
 * pairs of differences in the value and the address. */
struct pc_values {
    struct cursor c;
    bool has_started;
    uint32_t value;
    link_addr end; /* of the code that has this value */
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
    uint64_t magic = cursor_uint(&c, MAGIC_SIZE);
    table->quantum = cursor_u8(&c);
    uint8_t pointer_size = cursor_u8(&c);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || pointer_size != POINTER_SIZE)
        return false;

    table->text = place.text;
    table->count = cursor_uint(&c, 8);
    cursor_take(&c, 16); /* the number of files, and a start of text that may be unset */
    table->names = rest_from(bytes, cursor_uint(&c, 8));
    table->units = rest_from(bytes, cursor_uint(&c, 8));
    table->files = rest_from(bytes, cursor_uint(&c, 8));
    table->values = rest_from(bytes, cursor_uint(&c, 8));
    table->functions = rest_from(bytes, cursor_uint(&c, 8));

    bool has_room = table->count < table->functions.size / ENTRY_SIZE;
    return !c.failed && table->quantum && table->count && has_room;
}

link_addr go_table_entry(const struct go_table *table, uint64_t index)
{
    struct cursor entry = cursor_at(table->functions, index * ENTRY_SIZE);
    return table->text + cursor_uint(&entry, 4);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    if (index >= table->count)
        return false;

    /* A function ends where the next entry's code starts. */
    struct cursor entry = cursor_at(table->functions, index * ENTRY_SIZE);
    function->range.low = table->text + cursor_uint(&entry, 4);
    uint64_t record_at = cursor_uint(&entry, 4);
    function->range.high = table->text + cursor_uint(&entry, 4);

    struct cursor record = cursor_at(table->functions, record_at);
    cursor_take(&record, 4); /* the offset of the code again */
    function->name = bytes_string(table->names, cursor_uint(&record, 4));
    cursor_take(&record, 8); /* argument size, deferreturn */
    function->depths_at = (uint32_t)cursor_uint(&record, 4);
    function->files_at = (uint32_t)cursor_uint(&record, 4);
    function->lines_at = (uint32_t)cursor_uint(&record, 4);
    cursor_take(&record, 4); /* the number of further pc-value tables */
    function->unit = (uint32_t)cursor_uint(&record, 4);

    return !record.failed && !entry.failed && function->name &&
           function->range.low < function->range.high;
}

/* Every table starts from -1, at the function's entry. */
static struct pc_values open_values(const struct go_table *table,
                                    const struct go_function *function, uint32_t offset)
{
    return (struct pc_values){
        .c = cursor_at(table->values, offset),
        .value = UINT32_MAX,
        .end = function->range.low,
    };
}

/* False at the end, which a difference of 0 marks anywhere but in the first pair. */
static bool next_value(struct pc_values *values, const struct go_table *table)
{
    uint64_t zigzag = cursor_uleb(&values->c);
    if (!zigzag && values->has_started)
        return false;
    values->has_started = true;

    /* The lowest bit is the sign. */
    uint64_t difference = zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
    values->value += (uint32_t)difference;
    values->end += (cursor_uleb(&values->c) & UINT32_MAX) * table->quantum;
    return !values->c.failed;
}

bool go_table_depth(const struct go_table *table, const struct go_function *function,
                    link_addr address, uint32_t *depth)
{
    struct pc_values depths = open_values(table, function, function->depths_at);
    bool more = function->depths_at && next_value(&depths, table);
    while (more && depths.end <= address)
        more = next_value(&depths, table);

    *depth = depths.value;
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
    if (!function->files_at || !function->lines_at)
        return;

    struct pc_values files = open_values(table, function, function->files_at);
    struct pc_values lines = open_values(table, function, function->lines_at);
    if (!next_value(&files, table) || !next_value(&lines, table))
        return;

    for (link_addr at = function->range.low; at < function->range.high;) {
        struct go_row row = {
            .address = at,
            .file = file_name(table, (uint64_t)function->unit + files.value),
            .line = lines.value,
        };
        vec_push(rows, row);

        at = MIN(files.end, lines.end);
        if (files.end == at && !next_value(&files, table))
            return;
        if (lines.end == at && !next_value(&lines, table))
            return;
    }
}
