#include "symdb/values/lang/go_ranks.h"

#include "symdb/base/text.h"

// clang-format off
static const char *const COMMON_TYPES[] = {
    "[]uint8", "[]string", "[]interface {}", "map[string]interface {}", "time.Time",
    "time.Duration", "*errors.errorString", "*errors.joinError", "*fmt.wrapError",
    "*fmt.wrapErrors", "*io/fs.PathError", "*os.SyscallError", "*net.OpError", "syscall.Errno",
    NULL,
};

/* The first elements of import paths. */
static const char *const STANDARD_ROOTS[] = {
    "archive", "bufio", "bytes", "compress", "container", "context", "crypto", "database", "debug",
    "embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index",
    "io", "iter", "log", "math", "mime", "net", "os", "path", "reflect", "regexp", "sort",
    "strconv", "strings", "sync", "syscall", "testing", "text", "time", "unicode", "unique", "weak",
    NULL,
};
static const char *const INTERNAL_ROOTS[] = {
    "runtime", "internal", "vendor", "noalg", "map", NULL,
};
// clang-format on

enum {
    LONGEST_ROOT = 16
};

/* Of the package that `name` starts with. */
static enum go_rank package_rank(const char *name)
{
    char root[LONGEST_ROOT + 1] = "";
    memcpy(root, name, MIN(strcspn(name, "./"), LONGEST_ROOT));

    if (is_among(root, INTERNAL_ROOTS) || starts_with(name, "go.shape."))
        return RANK_INTERNAL;
    if (is_among(root, STANDARD_ROOTS) && !starts_with(name, "go."))
        return RANK_STANDARD;
    return equal(root, "main") ? RANK_MAIN : RANK_PROGRAM;
}

/* The T of *T, []T, []*T and map[K]T. */
static const char *innermost_name(const char *name)
{
    const char *key_end = starts_with(name, "map[") ? strchr(name, ']') : NULL;
    if (key_end)
        name = key_end + 1;
    else if (starts_with(name, "[]"))
        name += strlen("[]");
    return *name == '*' ? name + 1 : name;
}

static bool is_unnamed_composite(const char *name)
{
    return *name == '*' || *name == '[' || starts_with(name, "struct {") ||
           starts_with(name, "func(") || starts_with(name, "map[") || starts_with(name, "chan ");
}

enum go_rank go_rank(const char *name, enum go_kind kind)
{
    bool is_predeclared = (kind < GO_ARRAY || kind == GO_STRING) && !strchr(name, '.');
    if (is_predeclared || is_among(name, COMMON_TYPES))
        return RANK_COMMON;

    const char *inner = innermost_name(name);
    if (is_unnamed_composite(inner))
        return strstr(name, "runtime.") || strstr(name, "noalg.") ? RANK_INTERNAL : RANK_UNLIKELY;
    return strchr(inner, '.') ? package_rank(inner) : RANK_PROGRAM;
}
