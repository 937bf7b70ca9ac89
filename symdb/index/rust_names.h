/* The names of Rust's functions. One method is spelled in several ways:
 *
 *   DWARF             shop::{impl#3}::price<u8>
 *   legacy mangling   <shop::Shelf<T> as shop::Priced>::price
 *                     audit::<impl shop::Priced for shop::Shelf<T>>::price, in another module
 *   v0 mangling       <shop::Shelf<u8> as shop::Priced>::price
 *
 * Results are the caller's to free. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* What those spellings have in common. */
struct rust_path {
    char *by_type;     /* shop::Shelf<u8>::price, or the path of a function that is no method */
    char *by_trait;    /* shop::Priced::price, or NULL */
    bool is_qualified; /* it names its type in angle brackets */
};

struct rust_path rust_path_parse(const char *name);
void rust_path_deinit(struct rust_path *path);
#define AUTO_RUST_PATH __attribute__((cleanup(rust_path_deinit)))

/* DWARF's `name` for a function, with the type and the trait in place of {impl#N}. NULL if it has
 * no such part, or nothing says what that stands for. */
char *rust_readable_name(struct die function, const char *name);
/* A function's demangled name, with the types of this instance in place of T and Self. NULL if it
 * is not generic. */
char *rust_instance_name(struct die function, const char *demangled);
bool is_rust_symbol(const char *symbol);
