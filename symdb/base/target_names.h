/* Spellings of a target that the command line, the probe parser and the search for files share. */
#pragma once

/* Starts a target that names a process, as in "pid:4711". */
#define PROCESS_PREFIX "pid:"
