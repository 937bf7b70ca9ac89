"""Calls many parts of libc with fixed input, so that there are sites to sample."""
import ctypes

libc = ctypes.CDLL("libc.so.6")
out, state, number = (ctypes.create_string_buffer(1024) for _ in range(3))
libc.snprintf(out, 1024, b"%5d %-8s %#lx %.3f %g %a %ls", -4, b"abc", 255, ctypes.c_double(2.5),
              ctypes.c_double(1e-70), ctypes.c_double(0.1), "wide")
libc.snprintf(out, 1024, b"%2$s %1$05d", 7, b"by position")
libc.swprintf(out, 200, "%d %s %e", 12, b"narrow", ctypes.c_double(3.25))
libc.sscanf(b"12 word 2.5e-30 0x1f abc", b"%d %s %lf %x %[a-c]", number, out, number, number, out)
libc.strtof(b"123456789012345678901234567890.5", None)
for pattern in (rb"^([a-c]+|x{2,3})[[:digit:]]*(y?)\1$", rb"\<w.r[^a]\>"):
    libc.regcomp(state, pattern, 1)
    libc.regexec(state, b"abc12yabc", 3, out, 0)
    libc.regexec(state, b"a word here", 3, out, 0)
    libc.regfree(state)
libc.fnmatch(b"*.[ch]", b"main.c", 0)
libc.fnmatch(b"+(a|b)?[[:alpha:]]", "ab\xe9c".encode(), 32)
libc.setenv(b"TZ", b"CET-1CEST,M3.5.0,M10.5.0/3", 1)
libc.strptime(b"2001-02-03 04:05:06 Sat", b"%Y-%m-%d %T %a", number)
libc.mktime(number)
libc.strftime(out, 1024, b"%c %U %G %z %10B", number)
libc.inet_pton(10, b"2001:db8::1.2.3.4", number)
libc.inet_ntop(10, number, out, 1024)
libc.glob(b"/usr/include/{std,err}*.h", 1024, None, state)
libc.wordexp(b"a 'b c' ${TZ%%,*} $((1+2*3))", state, 4)
libc.qsort(ctypes.create_string_buffer(b"d\0b\0c\0a"), 4, 2, libc.strverscmp)
libc.realpath(b"/usr/lib/../bin/.", out)
libc.strerror(2)
