/* PathBuf, OsString and CString, as text. view_rust_pointers.c has their borrowed forms. */
#include "symdb/values/lang/rust_library.h"

/* The bytes of a Vec<u8> or Box<[u8]> that `path` leads to, as a slice. */
static bool find_bytes(struct context *cx, struct place owner, const char *path,
                       struct place *bytes)
{
    struct place buffer;
    if (!rust_find_path(cx, owner, path, &buffer))
        return false;

    struct type_view view = type_view_of(cx, buffer);
    *bytes = view.inner;
    return view.kind == VIEW_SEQUENCE && type_target(bytes->type)->size == 1;
}

static struct type_view as_text(struct context *cx, struct place bytes, const struct ir *length)
{
    bytes.type = type_slice_of(type_builtin(cx->module, "char"), length);
    return (struct type_view){.kind = VIEW_TEXT, .inner = bytes};
}

static struct type_view view_os_string(struct context *cx, struct place string)
{
    struct place bytes;
    if (!find_bytes(cx, string, "inner.inner", &bytes))
        return view_plain();
    return as_text(cx, bytes, bytes.type->length);
}

static struct type_view view_path(struct context *cx, struct place path)
{
    struct place string;
    return find_member(cx, path, "inner", &string) ? view_os_string(cx, string) : view_plain();
}

static struct type_view view_owned_c_string(struct context *cx, struct place string)
{
    struct place bytes;
    if (!find_bytes(cx, string, "inner", &bytes))
        return view_plain();
    return as_text(cx, bytes, rust_length_without_nul(cx, bytes.type->length));
}

RUST_VIEWER(OS_STRING, "std::ffi::os_str::OsString", view_os_string);
RUST_VIEWER(PATH_BUF, "std::path::PathBuf", view_path);
RUST_VIEWER(C_STRING, "alloc::ffi::c_str::CString", view_owned_c_string);
