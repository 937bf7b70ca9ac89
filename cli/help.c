#include "cli/cli.h"

static void print_overview(void)
{
    puts("symtap prints a running program's variables, without rebuilding or stopping "
         "it.\n\nusage: symtap COMMAND [OPTIONS] ARGUMENTS\n\ncommands:");
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf("  %-8s %s\n", (*command)->name, (*command)->summary);
    puts("\nA TARGET is a path, a command on PATH, a library (libc, libssl.so.3), pid:N or "
         "buildid:HEX.\n"
         "\nexamples:\n"
         "  symtap lines ./server handle\n"
         "  symtap vars ./server server.c:42\n"
         "  sudo symtap trace 'server.c:42 n, req->path if n > 100' -- ./server\n"
         "\nsymtap COMMAND --help shows more.");
}

void print_help(const struct command *command)
{
    if (command)
        printf("usage: symtap %s %s\n\n%s\n", command->name, command->arguments, command->help);
    else
        print_overview();
    if (command && command->options) {
        puts("\noptions:");
        print_options(command->options);
    }
    puts("\noptions of every command:");
    print_options(OPTIONS_COMMON);
    if (!command)
        puts("\nenvironment: DEBUGINFOD_URLS, SYMTAP_CACHE_DIR, SYMTAP_CACHE_SIZE, NO_COLOR");
}
