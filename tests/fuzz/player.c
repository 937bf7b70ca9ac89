/* Stands in for the kernel: runs a plan's programs, and gives their events to the real printer. */
#include <sys/mman.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "attach/output.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/host.h"

enum {
    MOST_SITES_PLAYED = 24
};

static void reset_target(struct bytes memory)
{
    static uint64_t words[(END - START) / 8];
    for (size_t i = 0, first = !words[0]; first && i < COUNT_OF(words); i++)
        words[i] = i % 5 == 4 ? i % 7 : START + 8 * (i * 37 % COUNT_OF(words));
    host.has_note = host.has_stash = false;
    memcpy(host.memory, words, sizeof(words));
    if (memory.size)
        memcpy(host.memory, memory.data, MIN(memory.size, sizeof(host.memory)));
    for (unsigned i = 0; i < COUNT_OF(host.registers); i++)
        host.registers[i] = played_register(i);
}

uint64_t played_register(unsigned number)
{
    return number == 1 ? 3 : number == 2 ? (uint64_t)-7 : START + 64 * number;
}

bool played_memory(uint64_t address, unsigned size, uint64_t *value)
{
    *value = 0;
    return size <= sizeof(*value) && host_read(value, size, address);
}

bool play_word(const struct plan *plan, uint64_t *word)
{
    const struct fetch_chunk *chunk = (const void *)machine->data;
    reset_target((struct bytes){0});
    EXPECT(host_run(plan->ops.at, plan->ops.count, 0));
    EXPECT(machine->event.record.size == sizeof(*chunk) + sizeof(*word));
    memcpy(word, chunk + 1, sizeof(*word));
    return chunk->status == FETCH_OK;
}

/* The event is copied so that the sanitizer sees where it ends. */
static void report(struct output *output)
{
    size_t size = sizeof(machine->event) + machine->event.record.size;
    AUTO_FREE uint8_t *event = must_calloc(size, 1);
    memcpy(event, space.bytes + offsetof(struct machine, event), size);
    memcpy(event + offsetof(struct fetch_event, comm), host.memory, sizeof(machine->event.comm));
    size_t skip = offsetof(struct fetch_event, record);
    if (output->plan->mode == PLAN_EVENTS) {
        output_event(output, (struct bytes){event, size});
        return;
    }
    uint64_t measure = machine->event.measure;
    if (output->plan->mode == PLAN_HISTOGRAM)
        ((struct fetch_record *)(event + skip))->bucket = fetch_bit_length(measure);
    output_tally(output, (struct bytes){event + skip, size - skip},
                 &(struct fetch_tally){1, (uint32_t)measure, measure >> 32});
}

static void check_printed(int fd, enum output_format format)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_CUR);
    AUTO_FREE uint8_t *printed = must_calloc(size, 1);
    EXPECT(pread(fd, printed, size, 0) == (ssize_t)size);
    for (size_t i = 0; i < size; i++)
        EXPECT(printed[i] >= ' ' || printed[i] == '\n');
    if (format != FORMAT_JSON && format != FORMAT_PERFETTO)
        return;
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_config(parser, yajl_allow_multiple_values, format == FORMAT_JSON);
    if (yajl_parse(parser, printed, size) != yajl_status_ok ||
        yajl_complete_parse(parser) != yajl_status_ok) {
        fprintf(stderr, "%s\n", yajl_get_error(parser, true, printed, size));
        abort();
    }
    yajl_free(parser);
}

void play_plan(const struct plan *plan, struct bytes memory)
{
    /* Only hits can be shown on a time line. */
    static const enum output_format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED,
                                                 FORMAT_PERFETTO};
    size_t count = COUNT_OF(formats) - (plan->mode != PLAN_EVENTS);
    struct run_options options[COUNT_OF(formats)];
    struct output outputs[COUNT_OF(formats)];
    for (size_t i = 0; i < count; i++) {
        options[i] = (struct run_options){.output = memfd_create("printed", 0), formats[i]};
        output_init(&outputs[i], plan, &options[i]);
    }
    reset_target(memory);
    for (uint32_t position = 0; position < MIN(plan->sites.count, MOST_SITES_PLAYED); position++) {
        const struct plan_site *site = &plan->sites.at[position];
        EXPECT(host_run(plan->ops.at + site->first_op, site->op_count, position));
        for (size_t i = 0; i < count && site->flags & SITE_REPORTS; i++)
            report(&outputs[i]);
    }
    for (size_t i = 0; i < count; i++) {
        output_finish(&outputs[i], &(struct losses){0});
        check_printed(options[i].output, formats[i]);
        output_deinit(&outputs[i]);
        close(options[i].output);
    }
}
