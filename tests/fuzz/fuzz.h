/* What the fuzzers share. Each fuzz_NAME.c is one libFuzzer target; seeds.py makes their first
 * inputs, and the sound programs that some of them start from. */
#pragma once

#include <stdio.h>

#include "symdb/compile/planner.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

#define EXPECT(condition)                                                                          \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* From malloc, for whatever takes its input over or changes it. */
static inline struct bytes copy_of(struct bytes bytes)
{
    return (struct bytes){memcpy(must_calloc(bytes.size, 1), bytes.data, bytes.size), bytes.size};
}

/* targets.c */

/* One of the programs in $SYMTAP_FUZZ_PROGRAMS. */
struct elf_file *sound_program(const char *name);
/* The same, with other bytes in place of one section's. */
struct elf_file *program_with_section(const char *name, const char *section, struct bytes bytes);
/* A handle whose one target is `elf`, which it takes over. NULL if that is refused. */
struct symdb *open_target(struct elf_file *elf);

/* questions.c */

/* Plans the probe, plays the plan, and exports it. `choice` picks the mode and the format. */
void try_probe(struct symdb *db, const char *probe, unsigned choice);
/* Lists the markers, and tries them with their arguments. */
void ask_markers(struct symdb *db, unsigned choice);
/* Lists everything, and asks all that can be asked of one function, type and global. */
void ask_everything(struct symdb *db, unsigned choice);
/* The same of a whole file, whose last identification byte is the choice. */
void ask_image(struct bytes image);

/* player.c */

/* Runs the plan's sites on a target whose memory is mostly pointers into itself and starts with
 * `memory`. Prints the events in each format, and checks what was printed. */
void play_plan(const struct plan *plan, struct bytes memory);
/* What a program that only puts one word gives. False on a fault. */
bool play_word(const struct plan *plan, uint64_t *word);
uint64_t played_register(unsigned number);
bool played_memory(uint64_t address, unsigned size, uint64_t *value);

/* mutate.c */

/* Changes an ELF file without moving anything: its DWARF if `in_dwarf`, else any other part. */
void mutate_elf(uint8_t *image, size_t size, unsigned seed, bool in_dwarf);
